"""The words in which people and agents show that work is stuck, in English and Chinese."""

import re

from teamlore.services.ingest.distilling.tasks import prompts
from teamlore.v1 import insight_pb2 as pb

_SENTENCES_READ = 3  # a complaint comes first

_LOST_STATE = re.compile(
    r"""(?x)\b(?:(?:i|we)(?:'ve|\ have)?\ (?:already|just)\ (?:told\ you|said|explained|discussed|agreed
        |decided)
    | i(?:'ve|\ have)?\ told\ you | (?:as|like)\ i\ (?:said|told\ you|mentioned)
    | how\ many\ times\ (?:do|have|must)\ i
    | you(?:'ve|\ have)?\ (?:already\ (?:did|done|tried|asked|fixed)|keep\ forgetting
        |lost\ (?:track|the\ context))
    | you(?:'ve|\ have)?\ forgot(?:ten)?\ (?:what|that|our|the\ plan|everything|again)
    | did\ you\ forget\ (?:what|that)
    | don't\ you\ remember | where\ (?:were\ we|did\ we\ leave\ off)
    | we(?:'ve|\ have)?\ been\ (?:over|through)\ this)\b
    | 我(?:之前|刚才|前面|早就|已经|都|不是)+(?:跟你|和你)?(?:说|讲|告诉)(?:过|了) | (?:跟|和)你说过
    | 我说过 | 说了(?:多少|好?几)[遍次]
    | 你(?:又|怎么|是不是)*忘(?:记?了) (?:吗|我|之前|刚才|\W|$) | 再说一[遍次]
    | (?:做|进行|说)到哪[儿里一]?步?了"""
)
_INTENT_MISMATCH = re.compile(
    r"""(?x)\b(?:(?:not|isn't|wasn't)\ what\ i\ (?:asked|meant|wanted|want|said|need|had\ in\ mind)
    | i\ (?:didn't|did\ not|never)\ (?:ask|mean|tell\ you|say)|you(?:'ve)?\ mis(?:understood|read)
        |i\ only\ (?:asked|wanted)
    | i\ asked\ (?:you\ )?(?:for|to)\b.{1,120}\bnot|(?:you\ \w+|that's|that\ is)\ the\ wrong)\b
    | ^(?:no+\W{1,3})?i\ meant?\b(?!,)
    | 不是(?:我(?:想?要|说)的|这个意思|让你|叫你) | 我(?:没有?|又没)(?:让|叫|要)你 | 理解错 | 误会我
    | 我的意思是 | ^(?:不对?,)?我是(?:说|让你|要你)
    | 我要的是 | 改错(?:地方|文件)"""
)
_REPEATED_FAILURE = re.compile(
    r"""(?x)\b(?:still\ (?:fail(?:s|ing)|broken|crash(?:es|ing)|hangs|throws|red
        |(?:not|isn't|doesn't|does\ not)\ work(?:ing)?
      |(?:get(?:ting|s)?|see(?:ing)?)\ (?:the\ same|that|this|the|an)\ (?:error|failure|exception))
    | same\ (?:error|failure|exception|crash)\ (?:again|as\ before)|fail(?:s|ed|ing)\ again
        |(?:didn't|did\ not)\ (?:fix|help)\ either)\b
    | ^same\ (?:error|failure)\b
    | (?:还是|仍然|依然|又)(?:报错|失败|不行|不通过|挂了|报(?:同样|一样|这个)|(?:同样|一样)的(?:错|报错))"""
)
_REWORK = re.compile(
    r"""(?x)^(?:no\W{1,3}|let's\ |can\ you\ |just\ )?(?:
        (?:undo|revert|redo|scrap|roll\ back)\ (?:that|this|it|those|these|all|everything|what\ you|your
        |the\ (?:last\ )?(?:change|edit))
      | (?:change|put|roll|switch)\ (?:it|that|them|this)\ back|start\ (?:over|again|from\ scratch))\b
    | \b(?:you|your\ (?:change|fix|edit)|that)\ (?:just\ )?broke\b | \bas\ it\ (?:used\ to\ be|was\ before)
    | \b(?:is|are|does)(?:\ not|n't)\ (?:show|work|load|appear)\w*\ any\ ?more
    | (?:撤销|撤回|回滚|还原)(?:刚才|你|这次|这个[修改]) | 改回(?:去|来|原) | 推倒重来 | ^重[做来]
    | 你.{0,12}[改弄搞]坏了"""
)
# The person tells how things are here.
_LOCAL_FACT = re.compile(
    r"""(?x)\b(?:(?:in|for)\ (?:this|our)\ (?:repo|repository|project|codebase|team|service)
        |our\ (?:convention|policy|rule)
    | (?:we|this\ (?:repo|project|service
        |team))\ (?:always\ |never\ |only\ |don't\ |do\ not\ |doesn't\ |no\ longer\ )?
      (?:use|run|deploy|keep|support|store|squash|pin)s?
    | (?:is|was|are|were|been)\ (?:deprecated|removed|renamed|moved|generated)|lives?\ in|doesn't\ exist)\b
    | 我们(?:这[里边]|项目|团队)?(?:一直|都|只|从来|不)*(?:用|是用|部署)
    | (?:这个|本)(?:项目|仓库)里?(?:用|不|是|只) | 已经?(?:废弃|弃用|迁移|改名)"""
)
_PUTS_RIGHT = re.compile(
    r"(?:no+|nope|wrong|actually|wait|stop|don't|do not)\b|不对|不是|不,|错了|别|不要|不行|其实"
)
_CONTRAST = re.compile(r", not\b|\b(?:don't|do not|never|no longer) use\b|不是|不用")
_FACT_IS_WRONG = re.compile(
    r"\b(?:is|that's|are) (?:not correct|incorrect|not true|out of date|outdated)\b|说错了"
)
_OTHER_WAY = re.compile(r"(?:no\W{1,3})?(?:don't|do not) use\b|(?:不对?,)?(?:别|不要)用")

_AGENT_FORGOT = re.compile(
    r"""(?x)\bi\ (?:don't|do\ not|no\ longer)\ have\ (?:any\ |the\ )?(?:memory|record|context|access
        |history)\ (?:of|from|to|about)
      \ (?:our|the|your|any|that)\ (?:previous|earlier|prior|last)\ (?:conversation|session|chat|discussion
        |work)
    | 我(?:没有|无法|看不到|不记得).{0,6}(?:之前|上次|先前)的?(?:对话|会话|上下文)"""
)
_AGENT_LACKS = re.compile(
    r"""(?x)\bi\ (?:(?:don't|do\ not)\ (?:know\ (?:which|where|what|how)
        |have\ enough\ (?:context|information))
      |(?:can't|cannot|couldn't|could\ not)\ (?:find|tell|determine)|need\ more\ (?:context|information))\b
    | 我?(?:不知道|不清楚|找不到|没有?找到|无法确定)"""
)


def complaint_in(
    prompt: str, *, after_work: bool, after_question: bool
) -> tuple[pb.StuckKind.ValueType, str]:
    """Its kind, if there is one, and the words from there on. `after_work` means that files were changed."""
    text = prompts.own_words(prompt)
    is_correcting = False
    for sentence in prompts.sentences(text)[:_SENTENCES_READ]:
        start = prompts.opening(sentence)
        # "No" to a question is an answer, and a decision is settled by saying no to proposals.
        is_correcting |= not after_question and bool(_PUTS_RIGHT.match(start))
        tells = not start.endswith("?") and not start.startswith(("if ", "when ", "如果"))
        contrasts = after_work and bool(_CONTRAST.search(start))
        signs = {
            pb.STUCK_KIND_LOST_STATE: _LOST_STATE.search(start),
            pb.STUCK_KIND_INTENT_MISMATCH: _INTENT_MISMATCH.search(start),
            pb.STUCK_KIND_REPEATED_FAILURE: tells and _REPEATED_FAILURE.search(start),
            pb.STUCK_KIND_MISSING_CONTEXT: tells
            and (
                _FACT_IS_WRONG.search(start) or ((is_correcting or contrasts) and _LOCAL_FACT.search(start))
            ),
            pb.STUCK_KIND_REWORK: after_work and (_REWORK.search(start) or _OTHER_WAY.match(start)),
        }
        for kind in filter(signs.get, signs):
            return kind, prompts.passage(prompt, sentence)
    return pb.STUCK_KIND_UNSPECIFIED, ""


def admits_forgetting(reply: str) -> str:
    """The sentence in which the assistant does."""
    return _sentence_with(_AGENT_FORGOT, reply)


def asks_for_context(reply: str) -> str:
    return _sentence_with(_AGENT_LACKS, reply) if prompts.awaits_answer(reply) else ""


def without_complaint(text: str) -> str:
    """What is left to remember, in plain form."""
    return _INTENT_MISMATCH.sub(",", _LOST_STATE.sub(",", prompts.plain(text)))


def _sentence_with(sign: re.Pattern[str], reply: str) -> str:
    text = prompts.own_words(reply)
    if not sign.search(prompts.plain(text)):
        return ""
    found = (each for each in prompts.sentences(text) if sign.search(prompts.plain(each)))
    return prompts.passage(reply, next(found, ""))
