def write_skill(folder, description="Does a thing.", body="Do it.", *, text=None, file="SKILL.md"):
    """A skill as a person would save it. `text` is the whole file."""
    if text is None:
        text = f"---\nname: {folder.name}\ndescription: {description}\n---\n\n{body}\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
