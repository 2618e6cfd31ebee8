"""The words that errors of every sort are made of."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They only announce an error.
_LABELS = _words("error err fatal panic exception critical uncaught caused by npm 错 误")

# They say that something went wrong.
_FAILING = _words("""
    error errors err fatal panic panicked exception fail fails failed failure failures failing cannot unable
    not no never denied refused refusing rejected invalid illegal unknown undefined undeclared unresolved
    unexpected unsupported unrecognized unauthorized forbidden missing already exceeded exceeds timeout timed
    expired conflict conflicts violates duplicate deadlock locked aborted killed fault broken corrupt bad
    mismatch mismatched incompatible too out overflow dubious unhandled uncaught unavailable unreachable
    uninitialized exhausted
    错 误 失 败 无 不 未 没 拒 异 超 缺 非
""")

LINKS = _words("""
    a an the is are was were be been being has have had do does did to of in on at for from with by as or and
    but if it its this that these there you your we could can will would may while when during after before
""")

# A quotation that was followed by one of these would read as a longer phrase.
CARRYING_ON = _words("a an the this that these your to of be been")

# A line that has no other words could be about anything.
_GENERIC = (
    _FAILING - {"dubious", "deadlock"}
    | LINKS
    | _words("""
    due above below see more some one any all please try again such none null nil true false e critical
    exit exited status code return returned non-zero nonzero zero command commands process task job step
    script build test tests suite run running make npm yarn pnpm elifecycle find found file files directory
    line assert assertion err_assertion expected received actual got want equal strictly deep-equal values
    traceback most recent call last occurred happened something went wrong problem problems issue issues
    warning warnings previous aborting compilation compile terminated finished completed complete execution
    result output log logs details information caused stderr internal server errno os permission operation
    request message info collecting interrupted connection segmentation core dumped bash sh zsh
    module named name defined attribute object type value property properties read reading import function
    symbol exist exists syntax token argument key index range enoent eacces eperm open
    response daemon ld collect2 url
    执 行 命 令 退 出 码 测 试 构 建 编 译 操 作 发 生 了 常 请 重 知 运 的 找 到 法 有 存 在
""")
)

# After one of these, a plain word is the name of what is missing.
NAMING = _words("named module package host symbol variable class function crate image target for")

# With these a person leads into a quotation, or goes on from it to the remedy.
AROUND_A_QUOTE = _words("""
    get gets getting got see sees seeing say says saying show shows hit hits print prints throw throws raise
    raises report reports give gives like about fix fixes symptom problem error errors message then means
    just so because usually appears happens comes again run rerun use start restart add install set delete
    remove check try update upgrade pin if when you
    报 错 示 现 到 果 若 时 就 则 请 的 先 说 是 需 要 执 运
""")
_COMMON_CLASS = _words("""
    assertion value type runtime key os io name attribute import modulenotfound filenotfound syntax index
    reference permission timeout connection nullpointer illegalstate illegalargument assertionfailed
""")


def is_generic(word: str) -> bool:
    if word.endswith(("error", "exception")) and word not in _GENERIC:
        return word.removesuffix("error").removesuffix("exception") in _COMMON_CLASS
    return word in _GENERIC or (word.isdecimal() and len(word) < 3)


def is_failing(word: str) -> bool:
    return word.rpartition("::")[2] in _FAILING or word.endswith(("error", "exception"))


def is_label(word: str) -> bool:
    return word in _LABELS or word.endswith(("error", "exception"))
