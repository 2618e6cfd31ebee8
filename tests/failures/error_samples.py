"""Errors as tools print them, written for these tests."""

from typing import NamedTuple


class Sample(NamedTuple):
    output: str
    again: str  # the same error at another place and time
    other: str  # a different error in nearly the same words
    note: str  # how a person records the fix


def sample(output, again, other, note):
    """`again` and `other` are replacements in the output."""

    def changed(replacements):
        text = output
        for old, new in replacements.items():
            assert old in text, old
            text = text.replace(old, new)
        return text

    return Sample(output, changed(again), changed(other), note)


SAMPLES = {
    "python module": sample(
        'Traceback (most recent call last):\n  File "/home/ana/shop/app.py", line 3, in <module>\n'
        "    import yaml\nModuleNotFoundError: No module named 'yaml'",
        {"/home/ana": "/srv", "line 3": "line 41", "ModuleNot": "E   ModuleNot"},
        {"yaml": "toml"},
        "If pytest fails with ModuleNotFoundError: No module named 'yaml', run make deps",
    ),
    "python -m": sample(
        "/usr/bin/python3: No module named pip",
        {"/usr/bin/python3": "/opt/venv/bin/python"},
        {"pip": "build"},
        'For "No module named pip" run ensurepip first.',
    ),
    "python import": sample(
        "ImportError: cannot import name 'soft_unicode' from 'markupsafe' (/venv/lib/markupsafe/__init__.py)",
        {"/venv/lib": "/home/bo/.local/lib/python3.12"},
        {"soft_unicode": "escape_silent"},
        "cannot import name 'soft_unicode' from 'markupsafe': pin markupsafe to 2.0.1",
    ),
    "python file": sample(
        "FileNotFoundError: [Errno 2] No such file or directory: '/home/ana/shop/settings.toml'",
        {"/home/ana/shop": "/tmp/tmpk3j2h1ab"},
        {"settings.toml": "fixtures.json"},
        "No such file or directory: '/app/settings.toml' means that you have not copied the example file.",
    ),
    "python key": sample(
        "FAILED tests/test_pay.py::test_refund - KeyError: 'STRIPE_KEY'",
        {"test_pay.py::test_refund": "test_cart.py::test_total"},
        {"STRIPE_KEY": "REDIS_URL"},
        "KeyError: 'STRIPE_KEY' in tests: source .env.test",
    ),
    "python library": sample(
        "ImportError: libGL.so.1: cannot open shared object file: No such file or directory",
        {"ImportError": "2027-01-02T10:11:12.123Z ImportError"},
        {"libGL.so.1": "libssl.so.3"},
        "`libGL.so.1: cannot open shared object file` goes away with opencv-python-headless.",
    ),
    "python object": sample(
        "RuntimeError: Task <Task at 0x7f3a2c1b9d60> got Future attached to a different loop",
        {"0x7f3a2c1b9d60": "0x10e4f5a90"},
        {"attached to a different loop": "that was never awaited"},
        'When a test says "got Future attached to a different loop", make the engine inside the fixture.',
    ),
    "node module": sample(
        "node:internal/modules/cjs/loader:1080\n  throw err;\n  ^\n\nError: Cannot find module '@shop/ui'\n"
        "Require stack:\n- /home/ana/shop/index.js",
        {"1080": "1148", "/home/ana": "C:\\Users\\bo"},
        {"@shop/ui": "@shop/api"},
        "Cannot find module '@shop/ui' -> build the workspace with pnpm -r build",
    ),
    "node port": sample(
        "Error: connect ECONNREFUSED 127.0.0.1:5432\n    at TCPConnectWrap.afterConnect (node:net:1595:16)",
        {"127.0.0.1": "172.18.0.3"},
        {"5432": "6379"},
        "ECONNREFUSED 127.0.0.1:5432 means the database is down: docker compose up db",
    ),
    "node heap": sample(
        "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
        {"FATAL": "#14 93.21 FATAL"},
        {"Reached heap limit Allocation failed - JavaScript heap out of memory": "invalid array length"},
        "On JavaScript heap out of memory set NODE_OPTIONS=--max-old-space-size=4096.",
    ),
    "npm": sample(
        "npm ERR! code ERESOLVE\nnpm ERR! ERESOLVE unable to resolve dependency tree",
        {"npm ERR! code": "\x1b[31mnpm ERR!\x1b[0m code"},
        {"ERESOLVE unable to resolve dependency tree": "checksum failed", "ERESOLVE": "EINTEGRITY"},
        "ERESOLVE during install: use --legacy-peer-deps until React is upgraded.",
    ),
    "typescript": sample(
        "src/cart.test.ts(12,1): error TS2304: Cannot find name 'describe'.",
        {"src/cart.test.ts(12,1):": "lib/pay.spec.ts:7:3 -"},
        {"describe": "fetchCart"},
        "TS2304: Cannot find name 'describe' is fixed by adding jest to types in tsconfig.",
    ),
    "go symbol": sample(
        "# shop/api\napi/server.go:41:9: undefined: pb.RegisterCart\nFAIL\tshop/api [build failed]",
        {"api/server.go:41:9": "./main.go:7:2"},
        {"RegisterCart": "NewClient"},
        "undefined: pb.RegisterCart means the stubs are stale. Run buf generate.",
    ),
    "go module": sample(
        "main.go:5:2: missing go.sum entry for module providing package github.com/lib/pq; to add:\n\tgo get",
        {"main.go:5:2": "cmd/db.go:11:2"},
        {"lib/pq": "google/uuid"},
        "missing go.sum entry for module providing package github.com/lib/pq: run go mod tidy",
    ),
    "rust code": sample(
        "error[E0432]: unresolved import `serde::Deserialize`\n --> src/main.rs:1:5",
        {"main.rs:1:5": "lib.rs:9:5"},
        {"E0432": "E0433"},
        "error[E0432]: unresolved import `serde::Deserialize` needs the derive feature.",
    ),
    "rust panic": sample(
        "thread 'main' panicked at src/db.rs:14:10:\nDATABASE_URL must be set: NotPresent",
        {"'main'": "'tests::pays'", "src/db.rs:14:10": "src/pool.rs:3:1"},
        {"DATABASE_URL": "QUEUE_URL"},
        "A panic with `DATABASE_URL must be set: NotPresent` means direnv is not loaded.",
    ),
    "java class": sample(
        'Exception in thread "main" java.lang.NoClassDefFoundError: javax/xml/bind/JAXBContext\n'
        "\tat shop.Main.main(Main.java:12)",
        {'"main"': '"worker-3"', "12": "80"},
        {"javax/xml/bind/JAXBContext": "org/slf4j/Logger"},
        "NoClassDefFoundError: javax/xml/bind/JAXBContext on Java 11: add jaxb-api to the pom.",
    ),
    "maven": sample(
        "[ERROR] /home/ana/shop/Cart.java:[3,22] package lombok.extern does not exist",
        {"/home/ana/shop/Cart.java:[3,22]": "/ci/Pay.java:[9,1]"},
        {"lombok.extern": "org.junit"},
        "package lombok.extern does not exist: turn on annotation processing.",
    ),
    "c header": sample(
        "src/tls.c:4:10: fatal error: openssl/ssl.h: No such file or directory\ncompilation terminated.",
        {"src/tls.c:4:10": "/build/net.cpp:19:10"},
        {"openssl/ssl.h": "curl/curl.h"},
        "openssl/ssl.h: No such file or directory - install libssl-dev",
    ),
    "c++ link": sample(
        "/usr/bin/ld: main.o: in function `main':\n"
        "main.cpp:(.text+0x1a): undefined reference to `pthread_create'\n"
        "collect2: error: ld returned 1 exit status",
        {"main.cpp:(.text+0x1a)": "pool.cpp:(.text+0x2f4)"},
        {"pthread_create": "dlopen"},
        "Link with -pthread if you get undefined reference to `pthread_create'.",
    ),
    "shell": sample(
        "./deploy.sh: line 12: jq: command not found",
        {"./deploy.sh: line 12": "scripts/release.sh: line 3"},
        {"jq": "yq"},
        "jq: command not found? Run brew bundle.",
    ),
    "git": sample(
        "fatal: detected dubious ownership in repository at '/home/ana/shop'",
        {"/home/ana/shop": "/workspace/app"},
        {"detected dubious ownership in repository": "not a git repository"},
        "If git complains of dubious ownership in repository, add it to safe.directory.",
    ),
    "git branch": sample(
        "Exit code 128\nfatal: The current branch cart-fix has no upstream branch.",
        {"cart-fix": "ana/refunds"},
        {"has no upstream branch": "has multiple upstream branches"},
        'When a push says "has no upstream branch", set push.autoSetupRemote.',
    ),
    "ssh": sample(
        "git@example.com: Permission denied (publickey).\nfatal: Could not read from remote repository.",
        {"git@": "remote: git@"},
        {"Permission denied (publickey)": "Connection timed out"},
        "Permission denied (publickey) when cloning: load your key with ssh-add.",
    ),
    "docker": sample(
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?",
        {"/var/run": "/Users/bo/.colima"},
        {"Docker daemon at": "Podman socket at", "the docker daemon": "the machine"},
        "If you get Cannot connect to the Docker daemon then start colima",
    ),
    "docker name": sample(
        'docker: Error response from daemon: Conflict. The container name "shop-db" is already in use by '
        'container "3f9a1c0b7d2e4f68a1b2c3d4".',
        {"3f9a1c0b7d2e4f68a1b2c3d4": "9be04d11aa5c7f2390cdef12"},
        {"shop-db": "mailhog"},
        'The container name "shop-db" is already in use: run make reset-db, which keeps the volume.',
    ),
    "kubectl": sample(
        'Error from server (Forbidden): pods "api-7d9f8c6b5d-x2kqp" is forbidden: exceeded quota: compute',
        {"7d9f8c6b5d-x2kqp": "5c4b8f9d77-zt7wm"},
        {"compute": "storage"},
        "exceeded quota: compute on staging: scale the preview environments down.",
    ),
    "kubectl state": sample(
        "NAME   READY   STATUS             RESTARTS   AGE\napi-0  0/1     ImagePullBackOff   0          4m",
        {"4m": "2h"},
        {"ImagePullBackOff": "CrashLoopBackOff"},
        "A pod in ImagePullBackOff needs the registry secret renewed.",
    ),
    "postgresql": sample(
        'ERROR:  relation "orders" does not exist\nLINE 1: select * from orders',
        {"ERROR:": "psql:/tmp/q.sql:7: ERROR:"},
        {"orders": "refunds"},
        'relation "orders" does not exist: you have not run the migrations.',
    ),
    "mysql": sample(
        "ERROR 1205 (HY000) at line 3: Lock wait timeout exceeded; try restarting transaction",
        {"line 3": "line 90"},
        {"1205": "1213", "Lock wait timeout exceeded": "Deadlock found when trying to get lock"},
        "Lock wait timeout exceeded during a migration: pause the export job.",
    ),
    "chinese": sample(
        "2027-01-02 10:00:01 错误：无法连接到配置中心 10.0.3.7:8848，请检查网络",
        {"2027-01-02 10:00:01": "2027-03-09 23:59:59", "10.0.3.7": "10.0.9.1"},
        {"配置中心": "消息队列"},
        "如果报“无法连接到配置中心”，先连上 VPN 再重试。",
    ),
    "chinese shell": sample(
        "bash: protoc：未找到命令",
        {"bash": "sh"},
        {"protoc": "cmake"},
        "出现 protoc：未找到命令 时，运行 make tools。",
    ),
}
