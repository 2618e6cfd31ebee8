"""What those who compare stored vectors have to agree on."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np
from numpy.typing import NDArray

STORED_TYPE = np.dtype("<f2")

# Sentences with nothing in common. Their cosine is about 0 in some models and 0.5 in others, and far higher
# in a script that the model cannot read.
_STRANGERS = (
    "The service returns an error when the request is sent.",
    "How do I grow tomatoes on a balcony?",
    "We decided to rename the module last week.",
    "She missed the train and walked home.",
    "Which currency does the report use?",
    "Water boils at a lower temperature in the mountains.",
)
_UNSPACED_STRANGERS = (
    "发送请求时服务返回了错误。",
    "阳台上怎么种番茄？",
    "我们上周决定给模块改名。",
    "她没赶上火车，只好走回家。",
    "报表用的是哪种货币？",
    "高山上水的沸点比较低。",
)
_chance_cosines: dict[tuple[str, bool], float] = {}


async def cosine_of_strangers(
    model: str, unspaced: bool, embed: Callable[[Sequence[str]], Awaitable[NDArray[np.float32]]]
) -> float:
    """The cosine of unrelated texts in this model and script, measured on first use."""
    if (model, unspaced) not in _chance_cosines:
        vectors = await embed(_UNSPACED_STRANGERS if unspaced else _STRANGERS)
        _chance_cosines[model, unspaced] = float(
            (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean()
        )
    return _chance_cosines[model, unspaced]
