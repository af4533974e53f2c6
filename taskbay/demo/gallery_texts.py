"""What the Gallery writes."""

MARKDOWN = """\
<think>
Count the orders first, and then compare the plans.
</think>

## Orders grew in every region

Basic is **$12** and Pro is $30.[^plans] The ~~old~~ new plan is in the [A2A docs](https://a2a-protocol.org).

| Region | Orders | Next step |
|:--|--:|:--|
| North | 1,204 | pack<br>ship |
| South | 987 | `ls stock | wc -l` |

- [x] Count the orders
- [ ] Reorder tea

> [!WARNING]
> Green tea runs out in May.

![A remote chart](https://example.com/chart.png)

[^plans]: Prices are for one month.
"""
MATHS = r"""A crate holds \(V = 2*3*4\) tins, and the best size of an order is

$$
Q = \sqrt{\frac{2 D K}{h}}
$$
"""
CODE = '''\
Define __repr__ in shop/__init__.py, and then sum the orders:

```python
def total(orders):
    """In cents."""
    return sum(order.amount for order in orders) * 100  # No tax.
```

```diff
@@ -1,2 +1,2 @@
 [tea]
-price = 12
+price = 14
```
'''
DIAGRAM = """\
```mermaid
flowchart LR
    Order --> Stock{In stock?}
    Stock -->|yes| Ship
    Stock -->|no| Reorder --> Ship
```
"""
LANGUAGES = """\
订单状态为**「已发货」**请查收。

Taskbay هو مكان يتابع فيه الفريق عمل الوكلاء.

1. ספרו את המלאי.
2. הזמינו עוד תה.
"""
TERMINAL = "\x1b[1mChecks\x1b[0m\n\x1b[32mpassed\x1b[0m stock\n\x1b[31mfailed\x1b[0m prices\n"
HTML = """\
<!doctype html>
<html>
<style>
  body { padding: 1rem; border-radius: 12px; background: #eef; }
  h1 { color: #4548c9; }
</style>
<body>
  <h1>Invoice 482</h1>
  <p>Tea, <b style="color: #156c37">paid in full</b>.</p>
  <script>document.write("This never runs.")</script>
</body>
</html>
"""
INVOICE = (
    '{"invoice": 1234567890123456789, "total": 12.50, "paid": true, "note": "Ring twice.\\nThanks",'
    ' "lines": [{"item": "tea", "count": 5}, {"item": "cups", "count": 2}]}'
)
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle r="1"/></svg>'
