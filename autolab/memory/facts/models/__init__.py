"""The rows of long-term memory."""

from autolab.memory.facts.models.documents import Bar, Category, Change, Document, Fact, Proposal, Source, Statement
from autolab.memory.facts.models.switches import ClimbSwitches, Sharing, Switches

__all__ = [
    "Bar",
    "Category",
    "Change",
    "ClimbSwitches",
    "Document",
    "Fact",
    "Proposal",
    "Sharing",
    "Source",
    "Statement",
    "Switches",
]
