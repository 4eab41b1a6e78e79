"""What a reader must know before believing a result."""

from __future__ import annotations

from typing import Any, Self

from rankmix._base.presented import present
from rankmix.errors import Cure, Message


class Note(Message):
    """A sentence with a `code`. Programs go by the code, since the wording may change.

    Examples
    --------
    >>> Note("not-converged").code
    'not-converged'
    """

    code: str
    #: The facts as text, in which any label of the user's can be found.
    _facts: str

    def __new__(cls, code: str, /, **facts: Any) -> Self:
        """Have the `facts` worded by the function for `code` in ``rankmix.present.notes``."""
        note = cls._of(code, present().notes.sentence(code, facts))
        note._facts = " ".join(map(str, facts.values()))
        return note

    @classmethod
    def _of(cls, code: str, *parts: str | Cure) -> Self:
        note = super().__new__(cls, *parts)
        note.code, note._facts = code, str(note)
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self.code, *self.parts), vars(self)
