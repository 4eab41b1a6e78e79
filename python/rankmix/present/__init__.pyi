from . import notes as notes
from .counts import with_counts as with_counts
from .evidence import with_evidence as with_evidence
from .naming import in_nouns as in_nouns
from .notebook import html as html
from .page import write_report as write_report
from .wording import document as document
from .wording import text as text
