from tests.graph.analysis.linked import Linked


def test_commonjs():
    linked = Linked(
        {
            "a.js": """
            function one() { exports.two() }
            exports.one = one;
            module.exports.two = function () {};
        """,
            "b.js": "function three() {}\nmodule.exports = { three, four() { this.three() } };",
            "c.js": "module.exports = function five() {};",
            "d.cjs": "class Six { run() {} }\nmodule.exports = Six;",
            "use.js": """
            const a = require('./a'), { three, four: other } = require('./b'), Six = require('./d.cjs');
            var five = require('./c'), two = require('./a').two;
            function use() { a.one(); two(); three(); other(); five(); new Six().run() }
        """,
            "modern.mjs": """
            import b from './b.js';
            import five from './c.js';
            function mixed() { b.three(); five() }
        """,
        }
    )
    assert linked.called_by("use") == {
        "one",
        "two",
        "three",
        "exports.four",
        "five",
        "Six",
        "Six.run (likely)",
    }
    assert linked.called_by("mixed") == {"three", "five"}
    assert linked.called_by("one") == {"two"}
    assert linked.called_by("exports.four") == {"three"}
    assert linked.kinds("use.js") == {"use": "function"}
    assert {"use.js -> a.js", "use.js -> b.js", "use.js -> c.js", "use.js -> d.cjs"} <= linked.imports


def test_prototypes():
    linked = Linked(
        {
            "a.js": """
        (function () {
          function Base() { this.part = new Part() }
          Base.prototype.save = function () { this.part.check() };
          function Part() {}
          Part.prototype = { check: function () { this.log() }, log() {} };
          function Cart() { Base.call(this) }
          Cart.prototype = Object.create(Base.prototype);
          Cart.prototype.buy = function () { var self = this; later(function () { self.save() }) };
          Cart.create = function () { Base.prototype.save.apply(new Cart()) };
          function Gift() {}
          util.inherits(Gift, Cart);
        })();
    """
        }
    )
    assert linked.calls == {
        "Base -> Part",
        "Base.save -> Part.check (likely)",
        "Part.check -> Part.log",
        "Cart -> Base",
        "Cart.buy -> Base.save",
        "Cart.create -> Base.save",
        "Cart.create -> Cart",
    }
    assert linked.inherits == {"Cart -> Base", "Gift -> Cart"}


def test_an_object_that_gains_methods():
    linked = Linked(
        {
            "app.js": """
            var app = exports = module.exports = {};
            app.start = function () { this.listen() };
            app.listen = function () {};
        """,
            "use.js": "const server = require('./app');\nfunction use() { server.start() }",
        }
    )
    assert linked.calls == {"app.start -> app.listen", "use -> app.start"}


def test_scopes():
    linked = Linked(
        {
            "a.js": """
        function run() {}
        function hoisted() { run(); function run() {} }
        function leaked() { { var run = 1 } run() }
        function blocked() { { let run = 1 } run() }
        function caught() { try {} catch (run) { run() } }
        function unpacked({ a: [run] }) { run() }
    """
        }
    )
    assert linked.calls == {"blocked -> run", "hoisted -> hoisted.run"}
