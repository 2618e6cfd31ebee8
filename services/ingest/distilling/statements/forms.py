"""The shapes of sentences that state something lasting. teamlore/cues.py says how they are written."""

from teamlore.cues import Cue
from teamlore.services.ingest.distilling.statements.sentences import Sentence

_LONGEST_SUBJECT, _LONGEST_CHINESE_SUBJECT = 7, 24

PREFERENCE = Cue(r"""
    (?:i|we|the team) (?:\w+ly |much |always |'d |would )?prefers?, i'd prefer, my preference,
    ^i (?:really )?(?:like|hate|dislike|don't like|can't stand) (?:my|it when|when|to have|having|short|small
        |long|big|\w+ (?:over|better)),
    ^i (?:always|usually|never) (?:want|use|write|run), ^prefer,
    ^(?:please )?(?:always )?(?:answer|reply|respond) (?:to me )?in,
    我(?:个人)?(?:更|比较|不太?)?(?:喜欢|偏好|习惯|倾向|讨厌), (?:用中文|用英文)(?:回答|回复)
""")
MANNER = Cue(r"""
    answers?, repl(?:y|ies), respon\w+, explanations?, summar\w+, comments?, emojis?, bullet, concise, terse,
    verbose, spaces, quotes, (?:dark|light) (?:mode|theme), editor, vim, emacs,
    回答, 回复, 解释, 简洁, 空格, 编辑器
""")
HABIT = Cue(r"""
    ^(?:please )?use (?!the |a |an |it|th)\S+(?: \S+){0,2},? (?:for|not|instead of|rather than|over|when
        |in (?:all|this repo))(?!(?: \S+){6}),
    ^(?:please )?keep (?!the |it|th|going|in mind)\w+s (?:\w+ )?(?:short|small|under|below|in|out of|free),
    ^请?用[^，。]{1,20}[，,] ?(?:不要|别|不)用
""")
DECISION = Cue(r"""
    (?:we|the team|i)(?:'ve| have| has)? (?:\w+ly |all )?(?:decided|agreed|settled on|chose|chosen|picked
        |opted|went with|standardi[sz]ed on|ruled out|rejected),
    ^decision:, the decision (?:is|was),
    we(?:'re| are|'ll| will) (?:go|going|stick|sticking|stay|staying) with,
    ^let's (?:go with|stick with|standardi[sz]e on),
    ^(?:let's|we'll|we will) use ~(?:because|since|instead of|rather than|over),
    (?:^|我们|咱们|团队|大家|组里|会上)[^，。]{0,6}(?:决定|敲定|商定|选定|选[择用了]~(?:因为|而不是)),
    ^(?:最终|最后)(?:选|用|采用)
""")
ATTEMPT = Cue(r"""
    (?:^|(?:we|i)(?:'ve| have| had)? (?:\w+ )?)(?:tried|attempted|experimented with),
    试过, 试了, 尝试
""")
FAILURE = Cue(r"""
    (?:did|does|would|could)(?:n't| not), fail\w*, broke, crash\w*, no (?:luck|effect|difference), worse,
    too \w+, ran out, timed out, deadlock\w*, gave up, rolled (?:it )?back, reverted, abandoned,
    but (?:it|that|they|the), oom\w*, hung,
    不行, 失败, 没用, 没效果, 不起作用, 行不通, 更慢, 放弃, 回滚, 崩, 但, 结果
""")
DEAD_END = Cue(r"""
    (?:does|do|did|wo)(?:n't| not) (?:work|help|scale) ~(?:because|since),
    ^\w+ing ~(?:did|does)(?:n't| not) (?:work|help|fix),
    (?:行不通|不起作用|没用|不可行|用不了)~(?:因为|由于)
""")
CAUSE = Cue(r"""
    root cause (?:\w+ ){0,6}?(?:is|was), root cause[^:]{0,30}: \S+, (?:is|was|were|are) caused by,
    the culprit (?:is|was), (?:it )?turn(?:s|ed) out,
    根因[是在为：], 根本原因[是在为：], 是由?[^，。]{2,30}(?:导致|引起|造成)的
""")
# It holds beyond this task, whatever else the sentence points at.
STANDING = Cue(r"""
    from now on, going forward, in (?:the )?future, as a rule,
    (?:our|team|house|the) (?:rule|policy|convention)(?: here)?(?: is|:), ^(?:rule|policy|convention):,
    ^(?:please )?(?:always|never)(?! (?:seen|heard|been|had|thought|knew|\w+[^e]ed|good|a)),
    ^we (?:always|never)(?! (?:seen|heard|been|had|thought|knew|got|did|saw|\w+[^e]ed)),
    ^(?:in|for|on) (?:this|our) (?:repo|repository|project|codebase|team),? (?!i |there|the ),
    以后(?:都|不要|别|请|一律|统一|所有|要), ^以后, 今后, 一律, 永远不, 从不, 绝不, 严禁, 禁止, 规定, 约定
""")
RULE = Cue(r"""
    (?<=\w\s)must(?! (?:have (?:been|\w+ed)|be (?:a|an|some|why|the|so|really)))(?<!i must), mustn't,
    (?:should|shall|can|may) (?:always|never),
    (?:is|are) (?:not allowed|forbidden|banned|prohibited|mandatory|off[- ]limits),
    (?:is|are) never (?:to be )?\w+ed,
    always (?:ha(?:s|ve)|needs?) to, (?:needs?|requires?) \w+ (?:approvals?|reviewers?|sign-?offs?),
    may only, ^(?:all|every|each|any|no) ~(?:needs?|requires?|ha(?:s|ve) to|should|go(?:es)? through),
    ^only ~(?:can|may),
    ^(?:please )?(?:run|keep|make sure|add|write|update|use|include|put|sign|tag|bump|check|squash|rebase) ~
        (?:(?:before|after) (?:every|each|any|you (?:commit|push|merge|deploy)|committing|pushing|merging
        |deploying|releasing|opening)|whenever|every time|(?:each|every) (?:commit|pr|release)),
    ^(?!the |this |it |you |we |i |there )(?:\w+ ){0,2}\w+s should (?:be|use|have|start|follow|include|go),
    ^(?:whenever|every time) you, ^before (?:you )?(?:commit|push|merg|deploy|releas)\w*,
    ^(?:do not|don't) ever,
    ^we (?:don't|do not|can't|cannot) (?:use|allow|support|deploy|commit|merge|push|squash|store|log|ship
        |release|run|accept|mock|touch|upgrade),
    ^no (?!need|change|idea|problem|issue|error|luck)\w+(?:[ -]\w+)? (?:on|in|to|after|without)(?= \S+
        (?: \S+){0,2}$),
    必须, 务必, 不得(?!不), 不允许, 不准(?!确), 不许, 只能, 统一[用使走放], 都要, 都得, 一定要, 千万[别不],
    前[要得先], 每次~[要得先]
""")
BAN = Cue(r"""
    ^(?:please )?(?:don't|do not) (?:use|commit|push|merge|edit|modify|touch|log|store|deploy|squash|mock
        |import|hard-?code|force|rebase|put|call|expose|print|upgrade|delete|disable|skip|run ~(?:on
        |against)),
    ^avoid (?:using|\w+ in),
    (?:不要|别|不能)(?:直接|手动|随便|再|在|把|往|用|使用|提交|修改|改)
""")
THE = Cue(r"""
    ^(?:please )?(?:don't|do not) \w+ (?:the|my|any|a) (?!~(?:directly|by hand|manually|prod|generated))
""")
CORRECTION = Cue(r"""
    (?:is|are) (?:not correct|wrong|incorrect)\W+ \w+,
    ^(?!i )~(?:is|are|use|uses|it's|lives?|goes|runs?) ~(?<=,\s)not (?!sure|yet|just|only)\S+(?: \S+){0,3}$,
    ^let's (?:not|never), should(?: not|n't) (?:have|be|contain|include|show|use), ^only ~should,
    而不是, 不是~[而，]是, 应该用
""")
# It points at what is in front of the speaker.
HERE = Cue(r"""
    (?:this|these|those)(?! (?:repo|repository|project|codebase|team|service|monorepo|company|morning
        |afternoon)),
    yet, (?<!allowed\s)here, above, below, attached, anything, line \d+,
    ^\w+(?:'t| not)? \w+ (?:it|that|them),
    这[个些里行段](?!项目|仓库|团队|服务), 那[个些里], 上面, 下面, 它
""")
REMARK = Cue("^no need, ^if i, ^i(?:'ve| have| had| was), ^(?:for example|for instance|say)")
STORY = Cue("""
    i (?:often |always )?forget, (?:why|whether|when|how) we (?:decided|chose|went),
    ^(?:i'm|i am) (?:so )?(?:happy|excited|proud)
""")
# It needs the sentence before it.
DEPENDENT = Cue(r"""
    ^(?:it|they|that|this|those|these|he|she|both|which|there|same|such|its|their)(?:'s|'re|'ll|'d)?
        (?! (?:repo|repository|project|codebase|team|service|turn(?:s|ed) out)\b| out\b),
    ^(?:we|i|always|never)(?: \w+){1,2} (?:it|that|them|this)(?: (?:and|but|on|in|to|for|because|again|before
        |last|once)|[.,]|$),
    ^(?:otherwise|because),
    ^(?:它|他们|这(?!个?项目|个?仓库)|那|否则|不然|因为)
""")

# What makes a fact: something that the team does or did, or a subject with one of these verbs.
PRACTICE = Cue(r"""
    ^(?:(?:yesterday|today|last \w+|this morning),? )?(?:we|our team|the team)(?:'ve| have
        | has)? (?:only |now |still |also |just |usually |currently |no longer )?(?:(?:deploy|release|ship|use
        |run|host|store|keep|pin|track|target|support|follow|require|squash|rebase|tag|cut|publish|build|test
        |write|name|manage|rotate|review|log|bill|freeze|version|format|lint|merge|back up|retain|sign|monitor
        |branch|serve|cache|encrypt|do|hold|meet)s?|rotated|migrated|moved|switched|upgraded|downgraded
        |renamed|replaced|deprecated|retired|decommissioned|dropped|renewed|revoked|adopted|released|launched
        |froze|pinned|stopped using|deploy\w* to|(?:raised|lowered|bumped|increased|reduced|extended|shortened
        |changed|went back) ~to),
    ^we(?:'re| are) (?:(?:still |now )?on \w+ v?\d+|(?:going )?back (?:to|on) \w+),
    ^(?:[昨今前]天|上周.?|从.{1,6}(?:开始|起)，?)?(?:我们|咱们|团队)[^，。]{0,14}(?:用|部署|发布|发版|上线|轮换|迁移|迁到|升级|更换
        |换了|换成|改成|改为|改到|改用|下线|托管|存|开站会),
    ^(?:[昨今前]天|上周.?)[^，。]{0,14}(?:轮换|迁移|升级|更换|下线|续期)了, ^每[周天月晚]
""")
STATE = Cue(r"""
    (?:now |only |always |still )?(?:runs?(?= (?:on|in|at|every|from|under|behind|against|nightly|daily|as
        |\w+ v?\d))|runs|uses|lives? (?:in|at|on|under)|listens? on|requires?|expires?|owns|maintains
        |defaults? to|depends on|belongs? (?:to|in)|points? (?:to|at)|supports only|only supports|resets
        |rotates|times out after|allows|stands for|talks to|handles|sits behind|(?:happens?|go(?:es)? out
        |ships?|starts?|deploys?|changes?|ends?) (?:on|at|every|from)|go(?:es)? (?:in|through|to|under)|needs?
        (?= (?:\w+ v?\d|\w+\W*$))|use(?= \S+\W*$)),
    (?:is|are) (?:now |only |always )?(?:stored|kept|hosted|deployed|owned|maintained|managed|generated
        |located|pinned|capped|limited|called|named|served|rotated|retained|scheduled|configured|defined
        |written in|built (?:with|on|from)|backed|frozen|deprecated|read-only|responsible|in charge|on[- ]call
        |shared|set to|not allowed|the (?:single )?source of truth),
    (?:(?:has|have|was|were) (?:now )?(?:been )?)?(?:moved|migrated|switched|changed|renamed|upgraded|raised
        |lowered|bumped|increased|reduced|extended|shortened|reverted|postponed|rescheduled
        |(?:pushed|put|brought)(?= back| forward))(?: back| forward)? (?:from|to),
    (?:was|were) (?:rotated|renewed|retired),
    用的是, 跑的是, 运行[在的着]?, 跑在, 部署在, 放在, 存放?在, 保存在, 位于, 监听, 使用, 采用,
    由[^，。]{1,12}(?=负责|维护), 负责, 默认, 保留, 改[到为成用在回], 迁移?到, 换[成到回], 挪到, 升级到,
    调整[为到], 定在, 每[周天月晚]
""")
COPULA = Cue("""
    (?:is|are)(?: now)?,
    (?<![但还就不总要于可只都而或倒真])是, (?<![因认以作成行])为(?!了|什么), 叫
""")
# The speaker says it in their own name, so it counts in the middle of a long message too.
PERSONAL = Cue(r"""
    ^(?:we|our team) (?!(?:can|could|should|need|must|do not|don't|have|are|were|run|use|also)\b)\w+, ^we use,
    ^i (?:\w+ )?prefer, ^(?:please )?(?:always|never), ^(?:from now on|going forward),
    ^(?:我们|咱们|以后|今后|我(?:更|比较)?(?:喜欢|偏好|习惯))
""")
PLACE = Cue(r"""
    ^(?:on|at|in|under|every) (?!a |an |progress|place|use|the (?:way|middle|same|process)),
    ^(?:the )?(?:main|master|trunk|develop)\W*$
""")
TROUBLE = Cue(r"""
    fail(?:s|ed|ing)?, broken?, crash\w*, wrong\w*, incorrect\w*, bug, \w+error, exception, missing, slow,
    stuck, hangs?, throws?, not, \w+n't, but, should, could, would, will, if, when, while, still (?:\w+ing),
    (?:keeps|is|are) (?!staging|running on)\w+ing, need to, wants?, please, instead, even though, however,
    报错, 失败, 崩, 有问题, 不[了对能会], 没有?, 但, 如果, 应该, 帮我, 请, 一下, 想, 太, 卡
""")
OPINION = Cue("""
    i, my, me, you, your, really, pretty, very, quite, definitely, totally, super, great, good, nice, awesome,
    amazing, interesting, cool, important, always a, better, best, worse, kind of, a lot, a bit, much, just a,
    我(?!们), 你, 真, 挺, 很, 非常
""")
FROM_THEN = Cue(r"^(?:from|starting|as of) (?:\w+ )?\w+(?=,)")
# Upkeep that somebody will ask the date of, whoever did it.
UPKEEP = Cue(r"""
    ^(?:(?:yesterday|today|last \w+|this morning),? )?i(?:'ve| have)? (?:just |already )?(?:rotated|renewed
        |revoked|reissued|decommissioned|retired) (?!it|them),
    (?:证书|密钥|密码|令牌|凭证|域名)[^，。]{0,10}(?:换|续期?|吊销|更新)过?了,
    (?:换|续期?|吊销|更新)过?了[^，。]{0,10}(?:证书|密钥|密码|令牌|凭证|域名)
""")
_NO_SUBJECT = Cue("""
    ^(?:add|fix|make|write|create|update|change|remove|delete|check|show|find|tell|explain|implement|use|run
        |try|see|look|ensure|verify|let's|set|note|say|given|since|as|with|after|before|for|in|on|now|then
        |here|there|what|how|why|where|a|an|one|another|some|like|especially|currently|was|just),
    that, which, who, we, it,
    (?:problem|issue|result|output|goal|idea|point|thing|question|reason|example|fix|patch|error|plan|step
        |file|pr|issue|ticket|branch name|doc|summary)s?$,
    ^.*[,:(],
    ^(?:把|帮|给|将|先|再|然后|问题|结果|现在的), ，
""")
_ATTRIBUTE = Cue("^(?:the )?(?:default|limit|timeout|port|version|value|name|size|path|url|max|cap)$")


def is_subject(words: Sentence) -> bool:
    is_short = len(words.text.split()) <= _LONGEST_SUBJECT
    if words.is_chinese:
        is_short = len(words.text) <= _LONGEST_CHINESE_SUBJECT
    # "The default is 100" does not say of what.
    return is_short and bool(words.terms) and not _ATTRIBUTE(words) and not _NO_SUBJECT(words)
