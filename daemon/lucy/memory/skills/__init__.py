"""Agent Skills: folders that people keep, read leniently, and the agent's own, written strictly."""

from lucy.memory.skills.agent_skills import Skills
from lucy.memory.skills.discovery import Library
from lucy.memory.skills.draft import Draft
from lucy.memory.skills.skill import Skill

__all__ = ["Draft", "Library", "Skill", "Skills"]
