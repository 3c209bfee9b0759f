"""What a crawl has read, for all its sites within one bound."""

from dataclasses import dataclass, field

from sitecluster.policy.copies import TextMemory
from sitecluster.recent import Recent


@dataclass
class Memory:
    texts: TextMemory = field(default_factory=TextMemory)
    claims: Recent[int, bool] = field(default_factory=lambda: Recent(200_000))
