"""The words that errors of every sort are made of."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They say that something went wrong.
FAILING = _words("""
    error errors err fatal panic panicked exception fail fails failed failure failures failing cannot unable
    not no never denied refused refusing rejected invalid illegal unknown undefined undeclared unresolved
    unexpected unsupported unrecognized unauthorized forbidden missing already exceeded exceeds timeout timed
    expired conflict conflicts violates duplicate deadlock locked aborted killed fault broken corrupt bad
    mismatch mismatched incompatible too out overflow dubious unhandled uncaught reset unavailable unreachable
    错 误 失 败 无 不 未 没 拒 异 超 缺 非
""")

# A line that has no other words could be about anything.
_GENERIC = FAILING | _words("""
    a an the is are was were be been being has have had do does did to of in on at for from with by as or and
    but if it its this that these there you your we could can will would may while when during after before
    due above below see more some one any all please try again such none null nil true false e
    exit exited status code return returned non-zero nonzero zero command commands process task job step script
    build test tests suite run running make npm yarn pnpm elifecycle found file files directory line
    assertionerror assert assertion expected received actual got want equal traceback most recent call last
    occurred happened something went wrong problem problems issue issues warning warnings previous aborting
    compilation compile terminated finished completed complete execution result output log logs details
    information caused stderr internal errno os permission operation request message summary short info
    valueerror typeerror runtimeerror keyerror oserror runtimeexception collecting collection interrupted
    执 行 命 令 退 出 码 测 试 构 建 编 译 操 作 发 生 了 常 请 重 知 运 的
""")


def is_generic(word: str) -> bool:
    return word in _GENERIC or (word.isdecimal() and len(word) < 3)


def is_failing(word: str) -> bool:
    return word in FAILING or word.endswith(("error", "exception"))
