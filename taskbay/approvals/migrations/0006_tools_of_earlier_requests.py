from typing import Any

from django.db import migrations

from taskbay.protocol.text import one_line


def note_tools(apps: Any, schema_editor: Any) -> None:
    Revision, Tool = (apps.get_model("approvals", name) for name in ("Revision", "Tool"))
    proposed = Revision.objects.filter(number=1).values_list("approval", "action")
    tools = []
    for approval_id, action in proposed.iterator(100):
        names = dict.fromkeys(one_line(call["name"], 200) for call in action.get("calls", []))
        tools += [Tool(approval_id=approval_id, name=name) for name in list(names)[:100]]
        if len(tools) >= 1000:
            Tool.objects.bulk_create(tools, ignore_conflicts=True)
            tools = []
    Tool.objects.bulk_create(tools, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0005_rules")]

    operations = [migrations.RunPython(note_tools, migrations.RunPython.noop)]
