"""A quick, high estimate of how many tokens a language model makes of a text.

Every ASCII character costs according to the one before it. Pairs that are rare in English and in code cost
most, since that is where tokenizers split other languages, hashes and base64. The two tables of pairs were
fitted by linear programming: the least total on English, Chinese and code that still covers cl100k_base and
o200k_base on passages of 200 tokens and more, in many languages and in machine output.

Costs are in tenths of a token.
"""

import string

import numpy as np
from numpy.typing import NDArray

_KINDS = (string.ascii_lowercase, string.ascii_uppercase, string.digits, string.punctuation, " ", "\t", "\n")
# A row is the kind of the character before. The columns are in the same order.
_KIND_PAIRS = (
    [0, 5, 10, 10, 0, 10, 12, 0],  # lower case
    [0, 3, 10, 10, 0, 10, 12, 0],  # upper case
    [10, 10, 4, 10, 0, 10, 10, 0],  # digit
    [5, 5, 10, 7, 0, 10, 3, 0],  # punctuation
    [10, 10, 20, 10, 1, 10, 10, 10],  # space
    [10, 10, 20, 10, 5, 2, 10, 10],  # tab
    [10, 12, 10, 10, 5, 10, 5, 0],  # line feed
    [10, 10, 10, 10, 0, 10, 10, 0],  # other
)
# Added to the above, whatever the case. Each digit counts double.
_LETTER_PAIRS = (
    # abcdefghijklmnopqrstuvwxyz
    "000000000001000000000140002",  # no letter
    "070007000070000707000000000",  # a
    "002220446007024046202144407",  # b
    "004000270270022027000047704",  # c
    "034000202506000224002024407",  # d
    "000000070327042000000700007",  # e
    "004420077077177077070027707",  # f
    "072770210077070067077027424",  # g
    "004250444074220045020644404",  # h
    "767000007773000007000707070",  # i
    "704740477474777077707047777",  # j
    "077760424047740777777772427",  # k
    "007000027040022004000000407",  # l
    "007020247074200007002047707",  # m
    "004000000020003002700717702",  # n
    "000007030003000002020000202",  # o
    "007000220172020004000047707",  # p
    "277667774777044774424054774",  # q
    "007000007070000077000000705",  # r
    "057700240077300007200072704",  # s
    "050000350074007002000070707",  # t
    "600000006173071704000744447",  # u
    "507240776047327727027777747",  # v
    "007540770054270047007772477",  # w
    "007077776077477704770444277",  # x
    "012270777077757014700242774",  # y
    "004477762747744074744777424",  # z
)
# Any other character costs a token for each of its UTF-8 bytes, the most possible, unless it is listed here.
_SCRIPTS = (
    (0x03AC, 0x03CE, 11),  # Greek, lower case
    (0x0430, 0x044F, 6),  # Russian, lower case
    (0x05D0, 0x05EA, 12),  # Hebrew
    (0x0621, 0x064A, 10),  # Arabic
    (0x0900, 0x097F, 13),  # Devanagari
    (0x0980, 0x0AFF, 21),  # Bengali to Gujarati
    (0x0B80, 0x0DFF, 21),  # Tamil to Sinhala
    (0x0E00, 0x0E7F, 11),  # Thai
    (0x1EA0, 0x1EF9, 15),  # Vietnamese vowels
    (0x3041, 0x30FF, 20),  # kana
    (0x4E00, 0x9FFF, 25),  # Chinese characters
    (0xAC00, 0xD7A3, 26),  # Korean syllables
)
# Each is one token in both vocabularies.
_SINGLE_TOKENS = (
    "‐‑–—―‘’‚“”„†•…‰′″›※₂€™←↑→↓、。《》「」『』【】〜あいうえおかがきくけこごさ"
    "ざしじすせそただちっつてでとどなにのはばまみめもやよらりるれろわをんアィイウェエオカキクグコサシジス"
    "ズセタダチッテデトドナニバパビピフブプペポマムメャュョラリルレロン・ー一万三上下不与专业东两个中串为"
    "主么义之也书了事二于五些交产享京人亿今介从他付代以们件价任份企优会传但位体何余作你使例供価保信修倍值"
    "停像元先入全公共关其具内円册再写出击分列则初利别到制前力功加务动動包化北区十午华单南即历原去县参及友"
    "反发取变口只可台右号司合同名后向否含听启告员周命和品哈商問器四回因国图土在地场址型城基報場填增声处备"
    "复外多大天失头女好如始子字存学安宋完定实审客家容密对导将小少尔就局展山岁州工左已市布常平年并广序库应"
    "店度建开异式引张当录形影径待後得微心必志态思性总息您情意感成我或户所手打找技投报拉持指按换据排接推提"
    "播支收改放政效数整文料断新方族无日时明易星是時景更最月有服期木未本机权束条来板构析果查标样核格案检模"
    "次款止正此步歳段每比民気水求江汽没治法注活流海消清游源火点無然片版物特率环现球理生用由电男画界番登的"
    "监目直相省看県真知码确示社票私种科秒称移程稍税稿空立站章端笑符第等签简算管箱米类系素索约级线组经结给"
    "络统编网置美老考者而联能自至色节英藏行表装西要見见规视角解言計記話読计认议记论设证评试话询该详语误说"
    "请读调象责败账货购费资起超路身车转软载辑输达过运近还这进连述退送选通速造連道邮部都配释里重量金钟钮链"
    "销错键长開間関门闭问间队阳陆限院除雅集雷需非面音页项预频题额首验高黑가간값개거게결경고공과구그글기나"
    "내는능니다당대도동되된드든들디라래러력로록료류른를름리만메면명목문미버번보복부분비사산상색생서성세션"
    "소수스습시식신아야어에여열오와요용우운원위으은을음의이인일임입자작장재적전정제져조주지진째체출치크태"
    "터턴트튼하한할함해호화환회！（），－．／０１２３４５６７８９：；＞？"
)


def _tabulate_byte_pairs() -> NDArray[np.uint8]:
    kinds, letters = np.full(256, len(_KINDS)), np.zeros(256, int)
    for kind, characters in enumerate(_KINDS):
        kinds[list(characters.encode())] = kind
    letters[list(string.ascii_letters.encode())] = [*range(1, 27)] * 2
    by_letter = np.array([[2 * int(digit) for digit in row] for row in _LETTER_PAIRS])
    costs = np.array(_KIND_PAIRS)[np.ix_(kinds, kinds)] + by_letter[np.ix_(letters, letters)]
    costs[:, :128][:, kinds[:128] == len(_KINDS)] += 10  # control characters
    return np.asarray(costs, np.uint8).ravel()


def _tabulate_characters() -> NDArray[np.uint8]:
    """The last entry stands for every character from U+10000 on."""
    costs = np.repeat(np.array([0, 20, 30, 40], np.uint8), [0x80, 0x800 - 0x80, 0x10000 - 0x800, 1])
    for first, last, cost in _SCRIPTS:
        costs[first : last + 1] = cost
    costs[[ord(character) for character in _SINGLE_TOKENS]] = 10
    return costs


_BYTE_PAIR_COSTS = _tabulate_byte_pairs()
_CHARACTER_COSTS = _tabulate_characters()


def count_tokens(text: str) -> int:
    """Whole lines never count more when joined than apart, so a budget can be spent piece by piece."""
    data = b"\n" + text.encode()
    pairs = np.ndarray(len(data) - 1, ">u2", data, strides=(1,))  # overlapping
    tenths = int(_BYTE_PAIR_COSTS.take(pairs).sum())
    if not text.isascii():
        tenths += int(
            _CHARACTER_COSTS.take(np.frombuffer(text.encode("utf-32-le"), "<u4"), mode="clip").sum()
        )
    return (tenths + 9) // 10
