"""Statements that no telling word gives away: they speak of things in general, and nobody acts on them.

"Pin dependencies to exact versions" is a rule if an agent only takes note, and a task if it sets to work.
teamlore/cues.py says how the patterns are written.
"""

from teamlore import cues
from teamlore.cues import Cue
from teamlore.services.ingest.distilling.statements import forms
from teamlore.services.ingest.distilling.statements.claims import Sort, is_firm, without_opener
from teamlore.services.ingest.distilling.statements.exchanges import Exchange
from teamlore.services.ingest.distilling.statements.sentences import Sentence, weight_of
from teamlore.services.ingest.distilling.statements.topics import is_about_work
from teamlore.v1 import statement_pb2 as pb

_MOST_SENTENCES = 3
_LONGEST, _LONGEST_REPLY = 16, 20  # in words that mean something

_PLURAL = r"(?!(?:this|its|has|was|does|always|as|is|yes|perhaps|sometimes)\b)[a-z-]+[^\Wsui']s"
_DETERMINER = "(?:the|a|an|all|any|every|each|our|your|everything)"
_LINK = f"(?:{_DETERMINER}|to|in|on|of|for|from|with|by|at|and|or|when|that|not|no)"

# The reply.
_TAKES_NOTE = Cue(r"""
    ^(?:ok\W+|okay\W+)?(?:noted|understood|got it|good to know|acknowledged),
    (?:keep|bear) (?:that|this|it) in mind, i(?:'ll| will) (?:remember|follow|stick), from now on,
    going forward,
    ^(?:好的?[，。]?)?(?:明白|了解|收到|知道了), 记[住下]了, 我会(?:记|遵)
""")
_AGREES = Cue("^(?:ok|okay|sure|will do|alright|all right|thanks|makes sense), ^(?:好|行|嗯|没问题)")
_ACTS = Cue(r"""
    ^done, ^(?:i |i've |i have )(?!noted)\w+ed, ^(?:added|changed|updated|removed|fixed|switched), let me,
    on it, i(?:'ll| will) (?:look|check|investigate|fix|start|take a), sorry,
    已(?!记), 我来, 我先, 我去, 马上, 这就, 看一?下, 看看, 排查, 抱歉
""")

# What ties a sentence to its moment.
_PARTICULAR = Cue(r"""
    i, i'\w+, my, me, let's, today, tonight, tomorrow, yesterday,
    (?:next|last) (?:week|month|night|time|\w+day), ago, just, already, currently, still, again, soon, later,
    first(?=\W*$), was, were, had, did, didn't, will, \w+'ll, going to,
    (?:is|are|keeps?|\w+'re) (?!(?:no|some|every|any)thing|staging|\w*string)\w+ing, ^now, ^then, ^next,
    ^there, ^we (?:\w+[^e]ed|found|got|saw|went|made|ran|hit|lost|broke|took),
    ^(?:we|you) (?:need|have|want|should|could), needs? to be \w+ed, #\d+, (?:some|several) \w+,
    ^(?:the )?(?:\w+ ){1,3}(?<!is )(?<!are )(?<!be )(?<!get )(?<!gets )\w+[^e\W]ed(?= (?:the|a|at|in|on
        |to)\b|\W*$),
    我(?!们), [你她], (?<!其)他, 曾, \d{4} ?年, 通过[。！]?$, 请(?!求), 帮, 麻烦, 一下, 看看, ^[把将给先再],
    今[天晚], 明天, 昨, 下周, 上周, 现在, 目前, 已经, 还没, 又, ^[^，]*了[。！]?$, [啊呀啦哈吧][。！]?$
""")
_COMPLAINT = Cue(r"""
    fail(?:s|ing)?(?! (?:under|below|above|over|if|unless|tests?))(?<!the failing), broken?, breaks,
    crash\w*, wrong\w*, incorrect\w*, \w+error, errors? out, \w*exception, missing, slow\w*, stuck, hangs?,
    freezes?, leaks?, dies?, causes?, overlaps?, out of (?:order|sync|memory), throws?, returns?, shows?,
    displays?, gives?, says?, prints?, ignores?, loses?, lost, drops?, disappears?, blank, empty, stale,
    duplicate\w*, garbled, flaky, twice(?! a), too, sometimes, random\w*, occasionally, intermittent\w*,
    unexpected\w*, forever, ages, but, even (?:though|when|after|if), instead of, unable, nobody,
    (?:can't|cannot|won't|isn't|aren't|\w+ (?:doesn't|don't|does not|do not))(?! (?:block|need|count|go
        |get))(?<!we don't)(?<!we do not), (?:is|are) not,
    ^(?:the )?\w+ (?:\w+ )?(?:takes?|gets?) (?!\w+ed|an?\b),
    报错, 崩, 有问题, 不[了对上动出开到], 没有?, 但, 太, 卡, 慢, 错误(?![码信日]), 乱码, 丢, 偶尔, 有时,
    经常, 总是, 老是, 一直, 无法, 重复, 返回了? ?[\d空], [算弄写出]错, 挂, 显示, 不生效, 不一致,
    (?:失败|超时|异常|为空)[。！]?$
""")
# Said once, it is done for good.
_CHORE = Cue(r"""
    ^(?:please )?(?:add|fix|make(?! sure)|create|update|change|remove|delete|drop|rename|move|replace
        |refactor|implement|build|generate|convert|migrate|upgrade|bump|clean|extract|split|rewrite|revert
        |install|set|enable|disable|increase|reduce|improve|optimi[sz]e|show|list|find|search|tell|explain
        |describe|give|summari[sz]e|compare|check|look|read|review|investigate|debug|try|run|rerun|test
        |write(?! (?:\w+ )?\w+s (?:in|as) (?!\S+\.\w))|commit|push|deploy|merge|open|start|stop|restart
        |continue|go|see|help|get|print|count|switch|turn|sort|handle)(?! (?:\w+ )?(?:is|are|must|should|can
        |starts?|go|goes|lives?|needs?|stays?|happens?)\b),
    ^(?:写|加|添加|新增|增加|修|改|删|去掉|移除|实现|创建|新建|生成|重构|优化|更新|升级|安装|运行|跑|执行
        |检查|查|看|解释|列出|找|继续|重启|部署到|用(?![户例]))(?![^，。]{2,}(?:[都只要前时]|一律|直接
        |不用))
""")

# What makes it general.
_WHENEVER = Cue(r"""
    (?:when|whenever|before|after|once|if|unless|until) (?:you|anyone), ^(?:once|when|whenever) an?,
    always, never
""")
# A plural with no "the": a subject before its verb, an object, or where an instruction holds.
_KIND = Cue(rf"""
    ^(?!the )(?:[\w/-]+ ){{0,2}}(?<!the ){_PLURAL} (?:in \w+ )?(?!{_PLURAL} |{_LINK} |\w+(?:ing
        |[^e]ed)\b)\w+ \w+, ^\w+ (?!the )(?:\w+ )?{_PLURAL} (?:as|by|with|after|to(?= \w+ {_PLURAL})) \S+,
    ^\w+ the \w+ (?:in|for) (?!the )(?:[\w-]+ )?{_PLURAL},
    ^(?:every|each|any|only|everything|everyone|we) \w+, ^nothing ~(?:without|unless), ^no ~in our,
    ^an? ~(?:begins|starts|needs|gets|counts|lasts), ^\w+ all (?!the )\w+ (?:in|as|through),
    ^(?:don't|do not) \w+ (?!the )(?:[\w'-]+ ){{0,3}}{_PLURAL},
    ^(?:keep|prefer|avoid) (?!going|trying|at |the )\w+,
    (?:for|in|to) (?:any|every|each|everything|new \w+s), ^ask \w+ to \w+ (?:any|every)
""")
# A thing in hand, or a wish for one.
_ONE_CASE = Cue(r"""
    ^(?!~ (?:is|are) |write )~(?:in|on|to|from|for) the \w+(?=\W*$), the (?:new|last \w+\W*$), until the,
    for no reason, \w+\.[a-z]{1,4}, needs? to, (?<!s\s)should, no longer works?, under load,
    (?:需要|要)(?:加|改|删|支持|修), 要[\d一两三四五六七八九十]+ ?(?:秒|分钟)
""")
# How, where or how often things are done.
_ARRANGEMENT = Cue(r"""
    (?:is|are|gets?) (?:\w+ly |only |now )?(?:\w+ed|kept|held|built|run|done|sent|reset|cut|written
        |made)(?= (?:in|as|at|on|by|for|from|with|within|every|after|under|through|to)\b),
    (?:is|are) (?:only|optional|required|at \d+),
    (?:every|each|per|once a|twice a) (?:\w+ )?(?:\w*day|week|month|morning|night|hour|sprint|quarter|year),
    (?:mon|tues|wednes|thurs|fri|satur|sun)days?, (?:go(?:es)?|comes?) (?:through|from),
    (?:approves|reviews|signs off)(?= \w),
    \w+s (?:out )?(?:after|for|within|at|under|below|above|over) \d\S*,
    都, 只, 每, 一律, 统一, 默认, 直接, 自动, 先[^。]{1,16}再,
    [^，]{2}(?:要|不能|不用|不要|别|需要?|得)[^，。]{2},
    [^，]{2}(?:用|走|由|按|归|找|以(?![前后上下])|从|发到|[放写存记定]在|在[^，。]{1,10}[上里中])[^，。]?,
    [\d一两三四五六七八九十半] ?个?(?:[天周月年秒]|分钟|小时|点)
""")
# It names one thing, or its state.
_DEFINITE = Cue(r"^\w+ the \w+, ^the ~(?:is|are) \w+\W*$, (?:is|are) back")
_LIMIT = Cue(r"""
    (?:be up to|at most|at least|no (?:more|longer) than|within|a maximum of|capped at|limited to) \d\S*,
    (?:不[得能]?(?:超过|少于|低于)|最[多少长]|至少|上限)[^，。]{0,6}[\d一两三四五六七八九十]
""")
_BINDING = Cue(rf"""
    ^(?:please )?(?:don't|do not|no|nothing|keep|use|avoid), ^\w+ (?:{_DETERMINER}|when), needs?, should,
    can, only,
    要, 不[能用得超], 别, 只, 最[多少], 至少, 先
""")
_AFTERTHOUGHT = Cue(r"""
    (?<=,\s)(?:not even|so|we've|we have|please), (?<=day\s)here, (?<=;\s)\w+,
    ，(?=[^，]*(?:不到|太|容易))
""")
_JUDGEMENT = Cue("""
    really, pretty, very, quite, super, great, good, nice, awesome, amazing, interesting, cool, fun, hard,
    ugly, confusing, annoying, important, better, best, worse, a lot, a bit, looks?, feels?, love, is key,
    真, 挺, 很, 非常, 不错, 有点
""")


def is_only_told(exchange: Exchange) -> bool:
    """Whether it is a short message that asks nothing, and got no more than an acknowledgement."""
    said, reply = [*map(without_opener, exchange.said)], exchange.after
    if not said or len(said) > _MOST_SENTENCES or exchange.has_worked or exchange.asks or exchange.offers:
        return False
    is_all_prose = sum(len(each.text) + 2 for each in exchange.said) >= len(exchange.turn.text.strip())
    if not is_all_prose or said[0].line != said[-1].line or any(map(_asks_for_work, said)):
        return False
    if not exchange.replies:
        return not exchange.before  # else it may steer the work in hand
    if not reply or weight_of(reply) > _LONGEST_REPLY or any("```" in each.text for each in exchange.replies):
        return False
    is_acted_on = any(map(_ACTS, [*reply, *map(without_opener, reply)]))
    return not is_acted_on and (any(map(_TAKES_NOTE, reply)) or _AGREES(reply[0]))


def general_sort(sentence: Sentence, exchange: Exchange) -> Sort | None:
    """For a sentence of a message that is only told."""
    if not 2 <= sentence.weight <= _LONGEST or not is_firm(sentence) or sentence.introduces:
        return None
    claim = _claim(sentence)
    ruling_out = (forms.HERE, cues.ANNOUNCEMENT, _PARTICULAR, _ONE_CASE, _JUDGEMENT, _COMPLAINT)
    if any(cue(claim) for cue in ruling_out) or sentence.text.endswith(("!", "！")):
        return None
    is_noted = any(map(_TAKES_NOTE, exchange.after))
    is_on_work = is_about_work(sentence) or _LIMIT(claim)
    is_general = _WHENEVER(claim) or _KIND(claim) or _ARRANGEMENT(claim) or _LIMIT(claim)
    if is_noted:
        is_steering = bool(exchange.before) and not any(map(_TAKES_NOTE, exchange.before))
        may_last = is_general or (is_on_work and claim.weight >= 3 and not _DEFINITE(claim))
        is_kept = (is_general and is_on_work) or (may_last and not is_steering)
    else:
        # With no full stop and no reply it reads as a title or a search.
        is_sentence = bool(exchange.replies) or sentence.is_chinese or sentence.text.endswith(".")
        is_kept = is_general and is_on_work and is_sentence
    if not is_kept:
        return None
    return pb.STATEMENT_TYPE_CONSTRAINT if _BINDING(claim) or _LIMIT(claim) else pb.STATEMENT_TYPE_FACT


def _asks_for_work(sentence: Sentence) -> bool:
    return cues.REQUEST(sentence) or (_CHORE(sentence) and not _WHENEVER(sentence))


def _claim(sentence: Sentence) -> Sentence:
    """Without its reason, which may well tell of the past or of trouble."""
    ends = (cue.find(sentence.text) for cue in (cues.REASON, _AFTERTHOUGHT))
    return sentence.part(0, min((end.start() for end in ends if end and end.start()), default=None))
