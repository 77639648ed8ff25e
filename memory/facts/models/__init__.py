"""The rows of long-term memory."""

from autolab.memory.facts.models.documents import Category, Change, Document, Fact, Source, Statement
from autolab.memory.facts.models.review import Exclusion, Proposal
from autolab.memory.facts.models.switches import ClimbSwitches, Sharing, Switches

__all__ = [
    "Category",
    "Change",
    "ClimbSwitches",
    "Document",
    "Exclusion",
    "Fact",
    "Proposal",
    "Sharing",
    "Source",
    "Statement",
    "Switches",
]
