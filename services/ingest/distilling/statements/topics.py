"""Tells talk of a team's work from small talk."""

import re

from teamlore.services.ingest.distilling.statements.sentences import Sentence
from teamlore.words import stem

# Words of the trade, which are rare at a dinner table.
_ENGLISH = """
    admin alert alerting ansible api app architecture archive artifact async audit auth authentication aws
    azure backend backup bash batch benchmark billing binary bot branch browser bucket bug cache callback
    canary cargo cdn celery cert certificate changelog checkout ci cli client cloud cluster code codebase
    codename commit compile compiler component config configuration container contract cookie coverage cpu
    credential cron css csv customer cutover daemon dashboard data database db deadline debug default
    dependency deploy deployment deprecate dev diff directory disk django dns docker docs docstring
    documentation domain driver elasticsearch encoding encrypt endpoint engineer enum env environment error
    escalation eslint exception export feature field file firewall fixture flag flask folder format formatter
    framework freeze frontend function gateway gcp git github gitlab golang gradle grafana graphql grpc
    handler hash header helm hook host hostname hotfix html http import incident indent indentation index
    infra infrastructure ingress install instance integer integration interface invoice java javascript
    jenkins jest jira json kafka kernel key kotlin kubernetes lambda latency launch library license limit
    lint linter linux load lock lockfile log login macos main maintainer master maven merge method metric
    microservice middleware migrate migration milestone mock module mongodb monitoring monorepo mypy mysql
    namespace network nginx node npm okr oncall orm outage package pager parameter parser password patch
    payload payment permission pip pipeline plugin pnpm pod policy pool port postgres postgresql postmortem
    pr prefix prettier prod production prometheus protocol proxy prs pytest python query queue quota rabbitmq
    rebase redis refactor regex region registry release replica repo repository request retention retro retry
    review reviewer roadmap rollback rollout rotation router ruff runbook runner runtime rust sandbox
    scheduler schema script sdk secret semicolon sentry server service session shard shell sla slack slo
    snapshot socket sprint sql sqlite squash ssh ssl staging standup storage suite sync syntax table tabs tag
    template tenant terminal terraform test thread ticket timeout timestamp timezone tls token transaction
    typescript ubuntu ui upgrade upstream url utc uv validate variable vendor version vite vm vpn webhook
    webpack wiki worker workflow workspace yaml yarn
"""
_CHINESE = """
    部署 发布 上线 发版 回滚 灰度 分支 提交 合并 代码 仓库 评审 测试 用例 构建 编译 打包 依赖 版本 配置
    环境 预发 线上 生产库 主库 从库 服务 接口 网关 集群 节点 容器 镜像 数据 缓存 队列 索引 字段 迁移 备份
    日志 监控 告警 值班 证书 密钥 密码 令牌 权限 域名 端口 超时 重试 限流 并发 线程 事务 脚本 函数 变量
    命名 注释 缩进 文档 文件 目录 模块 组件 前端 后端 框架 插件 流水线 工单 需求 迭代 站会 周会 代号 项目
    客户 用户 租户 订单 支付 账单 金额 退款 时区 时间戳 请求 响应 报错 异常 定时任务 消息 存储 校验 加密
    故障 登录 主干 封版 连接
"""
_WORK = frozenset(map(stem, _ENGLISH.split()))
_PHRASE = re.compile("|".join([*_CHINESE.split(), "[Oo]n-call"]))
_NAME = re.compile(
    r"`[^`]|\b[A-Z]{2,5}s\b|[a-z\d][_/][a-z]|[a-z]{2}[A-Z][a-z]|[a-z]{2}\.[a-z]{2}"
    r"|(?<![\w-])--[a-z]|[A-Z]_[A-Z]|\w\(\)",
    re.ASCII,
)


def names_something(sentence: Sentence) -> bool:
    """Whether it has a name from code, a path or a flag."""
    return bool(_NAME.search(sentence.shown))


def is_about_work(sentence: Sentence) -> bool:
    has_word = not _WORK.isdisjoint(sentence.terms) or _PHRASE.search(sentence.text)
    return bool(has_word) or names_something(sentence)
