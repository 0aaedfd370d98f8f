"""An example plug-in. Copy it into the tools folder of Lucy's home, and ask:

lucy send "How many people are in the Seattle office?"
"""

from lucy import ToolError, tool

# A real one would read these from a database or a directory service.
OFFICES = {
    "Seattle": ["Employee 101", "Employee 104", "Employee 105", "Employee 109"],
    "Lisbon": ["Employee 102", "Employee 107"],
    "Nairobi": ["Employee 103", "Employee 106", "Employee 108"],
}


@tool(repeatable=True, timeout=10)
def list_employees(office: str) -> str:
    """List the people who work in an office."""
    for city, people in OFFICES.items():
        if city.lower() in office.lower():
            # Models count badly, so the tool counts for them.
            return f"{len(people)} people work in {city}: {', '.join(people)}."
    raise ToolError(f"there is no such office. They are {', '.join(OFFICES)}.")
