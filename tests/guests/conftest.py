import pytest

PERSONA = "You are Mia, who answers for Copper Kitchen."
POLICY = "Refund policy: any item can be returned within 30 days."


@pytest.fixture
def open_shop():
    """Makes the template `shop`, and an agent for each guest. Gives the policy's id."""

    async def open_shop(lucy, *guests, **options):
        await lucy.call("agents.create", agent="shop", persona=PERSONA, **options)
        await lucy.call(
            "memory.set", agent="shop", block="rules", text="No haggling.", read_only=True
        )
        item = {"fingerprint": "1", "kind": "document", "text": POLICY, "source": "/srv/me/faq.md"}
        await lucy.call("import", agent="shop", items=[item])
        for guest in guests:
            await lucy.call("agents.create", agent=guest, template="shop")
        return (await lucy.call("search", agent="shop", query="refund"))["hits"][0]["id"]

    return open_shop
