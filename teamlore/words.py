"""Word lists for English and Chinese. Other languages are searched with every word kept."""

import Stemmer


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that say nothing about the subject. Apostrophes are left out, as they are in terms.
STOP_WORDS = _words("""
    a about above across actually after again against all almost along already also although always am among
    an and another any anybody anyone anything anyway are arent around as at be became because become been
    before being below between both but by can cannot cant could couldnt did didnt do does doesnt doing done
    dont down during each either else enough even ever every everyone everything few for from further get
    gets getting got had hadnt has hasnt have havent having he her here hers herself him himself his how
    however i if im in into is isnt it its itself ive just least less let like many may maybe me might mine
    more most much must my myself neither no nor not nothing now of off often on once only onto or other
    others our ours ourselves out over own perhaps quite rather really same shall she should shouldnt since
    so some somebody someone something still such than that the their theirs them themselves then there these
    they theyre theyve this those though through thus to too toward towards under until up upon us very via
    was wasnt we were werent weve what whatever when whenever where whether which while who whom whose why
    will with within without wont would wouldnt yet you youll your youre yours yourself youve
    ah alright bye cheers hello hey hi hmm lol nope oh ok okay please pls sorry thank thanks thx wow yeah yep
    yes yup
    什么 怎么 怎样 如何 为何 哪个 哪些 哪里 哪儿 多少 是否 可以 我们 你们 他们 这个 那个 这些 那些 这样 那样
    一个 一下 请问 谢谢 多谢 你好 您好 好的 以及 或者 但是 因为 所以 如果 已经 还是 就是 没有 应该
    的 了 吗 呢 吧 啊 呀 嗯 哦 是 在 和 与 及 或 也 都 就 我 你 您 他 她 它 们 这 那 哪 什 么 怎 谁 个
    把 被 请
""")

# What people say to keep a conversation going. A message of nothing else has no subject.
FILLER_WORDS = _words("""
    afternoon agree ahead amazing appreciate awesome bad brilliant carry continue cool correct evening
    exactly excellent fine finish fix go good great help idea keep lgtm look lot make mind morning next nice
    one perfect proceed ready right see seem sense sound stop sure think try understand wait way well work
    wrong
    继续 好 行 对 不错 很好 收到 明白 知道 没问题 帮 看 试 再 开始 太棒 辛苦 麻烦 然后 接着 感谢 非常 哈 啦
""")

# Words of almost any task. They help to rank, but sharing them says little about two texts.
EVERYDAY_WORDS = FILLER_WORDS | _words("""
    add answer ask back best better big bit bug call case change check choose code come create current day
    decide different
    easy error example explain fail failure file find first follow function give happen implement instead
    issue kind know last later little live long mean need new old part people problem put question read run
    say set show small start step stuff take task tell test thing time today two use want write
    完成 需要 使用 有 上 做 要 能 会 说 写 来 去 到 给 时候 现在 今天 问题 修复 错误 代码 文件 测试 实现
""")

# They name a kind of fact or action, such as a time, place, owner or number, but not what it concerns.
ATTRIBUTE_WORDS = _words("""
    address allow approve city close color colour convert cost count daily date default expire handle hold
    hour language length limit locate location maintain manage maximum minimum minute month monthly name
    never night number open owner owns per place port prefer remove require responsible second send size
    store team tool twice type value version week weekly year
    版本 端口 地址 名字 名称 时间 日期 小时 分钟 每天 每周 每月 一次 多久 存放 保存 负责 管理 默认 语言 颜色
    大小 数量 上限 最多 最少 限制 工具
""")

# A pair of characters that holds one of these straddles two words.
PARTICLES = frozenset("的了吗呢吧是在什么怎哪谁几")

# What people tell an agent to do with whatever is in front of them.
CHORE_WORDS = EVERYDAY_WORDS | _words("""
    build clean commit debug format improve lint merge push rebase refactor rerun review tidy typo update
    跑 改 修改 提交 更新 检查 重构 优化 清理 解释 函数
""")

# Forms that a stemmer cannot reach. People ask "when did we choose" about "we chose".
IRREGULAR_FORMS = dict(
    pair.split(":")
    for pair in _words("""
        ate:eat began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build
        came:come caught:catch children:child chose:choose chosen:choose drew:draw drawn:draw driven:drive
        drove:drive fell:fall felt:feel flew:fly forgot:forget forgotten:forget found:find froze:freeze
        frozen:freeze gave:give given:give gone:go goes:go grew:grow grown:grow heard:hear held:hold hid:hide
        hidden:hide hung:hang indices:index kept:keep knew:know known:know led:lead lost:lose made:make
        meant:mean met:meet paid:pay ran:run rebuilt:rebuild rewrote:rewrite said:say saw:see seen:see
        sent:send shown:show sold:sell spent:spend spoke:speak taken:take taught:teach thought:think
        threw:throw thrown:throw told:tell took:take understood:understand went:go won:win written:write
        wrote:write
    """)
)


def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and making one is cheap.
    return str(Stemmer.Stemmer("english", 0).stemWord(IRREGULAR_FORMS.get(word, word)))
