"""Tells talk of a team's work from small talk."""

import re

from teamlore.services.ingest.distilling.statements.sentences import Sentence
from teamlore.words import stem

# Words of the trade that are rare at a dinner table, or mean something else there only rarely.
_WORK = frozenset(
    map(
        stem,
        """
    admin alert api app architecture archive artifact async audit auth authentication backend backup bash batch
    benchmark billing binary branch browser bucket bug cache callback canary cdn cert certificate changelog
    checkout ci cli client cloud cluster code codebase codename commit compile compiler component config
    configuration container cookie cpu credential cron css csv customer daemon dashboard data database db
    deadline debug default dependency deploy deployment deprecate dev diff directory disk dns docs docstring
    documentation domain driver encoding encrypt endpoint enum env environment error exception export feature
    field file firewall fixture flag folder format formatter framework freeze frontend function gateway handler
    hash header hook host hostname hotfix html http import incident indent indentation index infra
    infrastructure ingress install instance integer integration interface invoice json kernel key lambda
    latency launch library license lint linter load lock lockfile log login main maintainer master merge
    method metric microservice middleware migrate migration mock module monitoring monorepo namespace network
    node oncall orm outage package pager parameter parser password patch payload payment permission pipeline
    plugin pod policy port pr prefix prod production protocol proxy query queue quota rebase refactor regex
    region registry release replica repo repository request retry review reviewer rollback rollout router
    runbook runner runtime sandbox schema scheduler script sdk secret semicolon server service session shard
    shell sla slo snapshot socket sprint sql squash ssh ssl staging standup storage suite sync syntax table
    tabs tag template tenant terminal test thread ticket timeout timestamp timezone tls token transaction ui
    upgrade upstream url utc validate variable vendor version vm vpn webhook wiki worker workflow workspace yaml
    alerting contract cutover escalation incident engineer milestone okr pool postmortem prs retention limit retro roadmap rotation
    ansible aws azure cargo celery django docker elasticsearch eslint flask gcp git github gitlab golang gradle
    grafana graphql grpc helm java javascript jenkins jest jira kafka kotlin kubernetes linux macos maven
    mongodb mypy mysql nginx npm pip pnpm postgres postgresql prettier prometheus pytest python rabbitmq redis
    ruff rust sentry slack sqlite terraform typescript ubuntu uv vite webpack yarn
    """.split(),
    )
)
_WORK_IN_CHINESE = re.compile(
    "|".join(
        """
    部署 发布 上线 发版 回滚 灰度 分支 提交 合并 代码 仓库 评审 测试 用例 构建 编译 打包 依赖 版本 配置 环境 预发 线上
    生产库 主库 从库 服务 接口 网关 集群 节点 容器 镜像 数据 缓存 队列 索引 字段 迁移 备份 日志 监控 告警 值班 证书
    密钥 密码 令牌 权限 域名 端口 超时 重试 限流 并发 线程 事务 脚本 函数 变量 命名 注释 缩进 文档 文件 目录 模块 组件
    前端 后端 框架 插件 流水线 工单 需求 迭代 站会 周会 代号 项目 客户 用户 租户 订单 支付 账单 金额 退款 时区 时间戳
    请求 响应 报错 异常 定时任务 消息 存储 校验 加密 登录 主干 封版 连接
    """.split()
    )
)
_NAME = re.compile(
    r"`[^`]|\b[A-Z]{2,5}s\b|[a-z\d][_/][a-z]|[a-z]{2}[A-Z][a-z]|[a-z]{2}\.[a-z]{2}|(?<![\w-])--[a-z]|[A-Z]_[A-Z]|\w\(\)", re.ASCII
)


def names_something(sentence: Sentence) -> bool:
    """Whether it has a name from code, a path or a flag."""
    return bool(_NAME.search(sentence.shown))


def is_about_work(sentence: Sentence) -> bool:
    has_word = not _WORK.isdisjoint(sentence.terms) or _WORK_IN_CHINESE.search(sentence.text)
    return bool(has_word) or names_something(sentence)
