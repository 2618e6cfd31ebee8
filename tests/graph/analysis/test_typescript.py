import pytest

from tests.graph.analysis.linked import Linked

SHOP = """
class Item { price() {} }
class Gift { price() {} }
interface Holder<T> { content: T; each(visit: (content: T) => void): void }
type Pair = { left: Gift; right: Item };
type Visit = (item: Item) => void;
interface Callable { (item: Item): void }
class Order {
  constructor(public first: Item) {}
  get last(): Item { return this.first }
  self(): this { return this }
}
function same<T>(value: T): T { return value }
function pick(a: string, b: string): Gift;
function pick(a: string): Item;
function pick(...all: any[]): any {}
function isItem(value: unknown): value is Item { return true }
function on(handlers: { next(item: Item): void }) {}
function bound(work: (this: Item) => void) {}
async function load(): Promise<Item> {}
async function untyped() { return new Item() }
"""


def price_calls(parameters, body):
    linked = Linked({"shop.ts": f"{SHOP}\nasync function use{parameters} {{ {body} }}"})
    return {
        callee for callee in linked.called_by("use") | linked.called_by("use.visit") if ".price" in callee
    }


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("(x?: Item | null)", "x?.price()"),
        ("(x: Readonly<Item>)", "1 + x!.price()"),
        ("<T extends Item>(x: T)", "x.price()"),
        ("(x: Item[])", "for (const y of x) y.price()"),
        ("(...x: Item[])", "x.filter(Boolean).forEach(y => y.price())"),
        ("(x: Order[])", "x.map((y): Item => y.first)[0].price()"),
        ("(x: Map<Gift, Item>)", "for (const [key, value] of x) value.price()"),
        ("(x: Record<string, Item>)", "x[key].price()"),
        ("(x: [Gift, Item])", "x[1].price()"),
        ("(x: Holder<Item>)", "x.content.price()"),
        ("(x: Holder<Item>)", "x.each(function (y) { y.price() })"),
        ("({ right: y }: Pair)", "y.price()"),
        ("(x: Pair['right'])", "x.price()"),
        ("(x: Order)", "const { first } = x.self(); first.price()"),
        ("(x: Order)", "x.last.price()"),
        ("(x: Item)", "same(x).price()"),
        ("(x: Item)", "{ const x = new Gift() } x.price()"),
        ("(x: any)", "same<Item>(x).price()"),
        ("(x: any)", "(x as Item).price()"),
        ("(x: any)", "(<Item>x).price()"),
        ("(x: Gift | Item)", "if (x instanceof Item) x.price()"),
        ("(x: unknown)", "if (!isItem(x)) { return } x.price()"),
        ("()", "pick('a').price()"),
        ("()", "(await load()).price()"),
        ("()", "load().then(x => x.price())"),
        ("()", "on({ next(x) { x.price() } })"),
        ("()", "on({ next: x => x.price() })"),
        ("()", "bound(function () { this.price() })"),
        ("()", "const visit: Visit = x => x.price()"),
        ("(): Callable", "return x => x.price()"),
    ],
)
def test_declared_types_are_certain(parameters, body):
    assert price_calls(parameters, body) == {"Item.price"}


@pytest.mark.parametrize(
    "body",
    [
        "const x = new Item(); x.price()",
        "let x; if (a) { x = new Item() } x.price()",
        "untyped().then(x => x.price())",
        "const x = { y: new Item() }; x.y.price()",
    ],
)
def test_inferred_types_are_likely(body):
    assert price_calls("()", body) == {"Item.price (likely)"}


def test_symbols():
    linked = Linked(
        {
            "a.ts": """
        /** Adds
         * two. */
        export const add = (a: number) => { function inner() {} };
        export const LIMIT = 3, tools = { size: 1, run() {}, stop: () => {} };
        export abstract class Cart {
          items = []; empty = () => {}; constructor(private owner: string) {} abstract total(): number
        }
        interface Priced { price(): number; label: string }
        type Id = string;
        enum Colour { Red }
        namespace Util { export function trim() {} }
        export default function () {}
    """
        }
    )
    assert linked.kinds("a.ts") == {
        "add": "function",
        "add.inner": "function",
        "LIMIT": "variable",
        "tools": "variable",
        "tools.run": "method",
        "tools.stop": "method",
        "Cart": "class",
        "Cart.items": "variable",
        "Cart.empty": "method",
        "Cart.constructor": "method",
        "Cart.owner": "variable",
        "Cart.total": "method",
        "Priced": "interface",
        "Priced.price": "method",
        "Priced.label": "variable",
        "Id": "type",
        "Colour": "class",
        "Colour.Red": "variable",
        "Util": "module",
        "Util.trim": "function",
        "default": "function",
    }
    assert linked.outlines["a.ts"].symbols[1].doc == "Adds two."


def test_classes():
    linked = Linked(
        {
            "a.ts": """
        interface Saves { save(): void }
        enum Mode { Fast }
        namespace Util { export function trim() {} export function tidy() { trim() } }
        class Base<T> { save() {} static create() { return this.check() } static check() {} }
        class Cart extends Base<string> implements Saves {
          constructor() { super() }
          save() { super.save(); [].forEach(() => this.#log(Mode.Fast)) }
          #log() { Util.tidy(); Cart.create() }
        }
    """
        }
    )
    assert linked.calls == {
        "Util.tidy -> Util.trim",
        "Base.create -> Base.check",
        "Cart.constructor -> Base",
        "Cart.save -> Base.save",
        "Cart.save -> Cart.#log",
        "Cart.#log -> Util.tidy",
        "Cart.#log -> Base.create",
    }
    assert linked.inherits == {"Cart -> Base", "Cart -> Saves"}
    assert linked.overrides == {"Cart.save -> Base.save", "Cart.save -> Saves.save"}
    assert linked.references == {
        "Cart.save -> Mode",
        "Cart.save -> Mode.Fast",
        "Cart.#log -> Util",
        "Cart.#log -> Cart",
    }


def test_exports():
    linked = Linked(
        {
            "lib/a.ts": """
            export function one() {}
            function hidden() {}
            function two() {}
            export { two as second };
        """,
            "lib/b.ts": "export default class Three {}\nexport const four = () => {}",
            "lib/index.ts": """
            export * from './a.js';
            export * from '.';
            export * as more from './b';
            export { default as Third } from './b';
        """,
            "use.ts": """
            import { one, second as b, hidden, Third, more } from './lib';
            import * as all from './lib/index.js';
            import Default from './lib/b';
            function named() { one(); b(); hidden(); new Third() }
            function whole() { all.more.four(); new Default() }
            async function late() { const { one: first } = await import('./lib/a'); first() }
        """,
        }
    )
    assert linked.called_by("named") == {"one", "two", "Three"}
    assert linked.called_by("whole") == {"four", "Three"}
    assert linked.called_by("late") == {"one"}


def test_paths_and_workspaces():
    linked = Linked(
        {
            "tsconfig.base.json": """{ // shared
                "compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["app/src/*"],},}}""",
            "app/tsconfig.json": '{"extends": "../tsconfig.base"}',
            "broken/tsconfig.json": "{[",
            "broken/package.json": '{"name": 3, "exports": 4}',
            "kit/package.json": """{"name": "@acme/kit",
                "exports": {".": {"import": "./dist/main.js"}, "./x/*": "./src/x/*.ts"}}""",
            "kit/src/main.ts": "export function one() {}",
            "kit/src/x/deep.ts": "export function two() {}",
            "app/src/tools/index.tsx": "export function three() {}",
            "shared.ts": "export function four() {}",
            "app/src/use.ts": """
            import { one } from '@acme/kit';
            import { two } from '@acme/kit/x/deep';
            import { three } from '@/tools';
            import { four } from 'shared';
            function use() { one(); two(); three(); four() }
        """,
        }
    )
    assert linked.called_by("use") == {"one", "two", "three", "four"}


@pytest.mark.parametrize("path", ["page.tsx", "page.jsx"])
def test_elements_are_calls(path):
    linked = Linked(
        {
            path: """
        const Button = () => null, div = 1;
        function press() {}
        const Page = () => <div><Button onClick={press}>go</Button></div>;
    """
        }
    )
    assert linked.calls == {"Page -> Button"}
    assert linked.references == {"Page -> press"}


def test_test_cases_are_symbols():
    linked = Linked(
        {
            "cart.ts": "export function total() {}",
            "cart.test.ts": """
        import { total } from './cart';
        describe('total', () => {
          it('adds v1.2 items', async () => { total() });
          test.each([1])(`skips`, function () {});
        });
    """,
        }
    )
    assert list(linked.kinds("cart.test.ts")) == ["total", "total.adds v1 2 items", "total.skips"]
    assert linked.calls == {"total.adds v1 2 items -> cart.ts:total"}
    assert all(symbol.is_test for symbol in linked.outlines["cart.test.ts"].symbols)
