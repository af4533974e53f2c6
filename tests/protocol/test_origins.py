import pytest

from taskbay.protocol.origins import at_origin, is_forbidden_address, names_own_machine, origin_of


@pytest.mark.parametrize(
    "address", ["169.254.0.1", "::ffff:169.254.0.1", "fe80::1%eth0", "fd00:ec2::254", "224.0.0.1"]
)
def test_link_local_and_metadata_addresses_are_forbidden(address):
    assert is_forbidden_address(address)


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "10.1.2.3", "192.0.2.1", "fd12::1"])
def test_loopback_and_private_addresses_are_allowed(address):
    assert not is_forbidden_address(address)


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://Example.com:443/a?b", "https://example.com"),
        ("http://[::1]:8000/", "http://[::1]:8000"),
        ("https://user:secret@example.com", ""),
        ("ftp://example.com", ""),
        ("http://example.com:99999", ""),
        ("http://exa\0mple.com", ""),
        ("example.com", ""),
    ],
)
def test_an_origin_is_spelt_one_way(url, origin):
    assert origin_of(url) == origin


@pytest.mark.parametrize("host", ["localhost:8000", "0.0.0.0"])
def test_an_endpoint_on_the_agents_own_machine_moves_to_the_cards_origin(host):
    assert names_own_machine(f"http://{host}/rpc")
    moved = at_origin(f"http://{host}/rpc?v=1", "https://example.com")
    assert moved == "https://example.com/rpc?v=1"
    assert not names_own_machine(moved)
