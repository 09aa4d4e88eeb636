"""Small projects in seven languages. Each has one bug, which one test shows and its `FIX_` command mends."""

import os
from pathlib import Path

COMMIT = "git init -q; git add -A; git commit -qm 'Initial import'\n"
REMOTE = (
    "git init -q --bare {{scratch}}/origin.git; git remote add origin {{scratch}}/origin.git\n"
    "git push -qu origin main\n"
)

BILLING = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n.ruff_cache/\n.env\n",
    "README.md": "# billing\n\nInvoice arithmetic.\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "billing/__init__.py": "",
    "billing/invoice.py": """\
def subtotal(lines):
    return sum(price * count for price, count in lines)


def discounted(amount, percent):
    return amount - amount * percent // 1000


def label(number):
    return f"INV-{number:05d}"
""",
    "billing/export.py": 'def row(values):\n    return ",".join(map(str, values))\n',
    "tests/test_invoice.py": """\
from billing.invoice import discounted, label, subtotal


def test_subtotal():
    assert subtotal([(250, 2), (100, 1)]) == 600


def test_label():
    assert label(42) == "INV-00042"


def test_discount():
    assert discounted(2400, 15) == 2040
""",
    "tests/test_export.py": """\
from billing.export import row


def test_row():
    assert row([1, "a"]) == "1,a"
""",
}
FIX_BILLING = "sed -i 's|// 1000|// 100|' billing/invoice.py"

SLUGS = {
    ".gitignore": "node_modules/\ndist/\n.env.local\n",
    "package.json": '{\n  "name": "slugs",\n  "version": "0.3.0",\n  "scripts": {\n'
    '    "test": "node --test test/",\n    "lint": "node --check src/slug.js"\n  }\n}\n',
    "src/slug.js": """\
function slug(title) {
  return title.trim().toLowerCase().replace(/ /, '-');
}

module.exports = { slug };
""",
    "src/theme.css": "body {\n  margin: 0;\n}\n",
    "test/slug.test.js": """\
const test = require('node:test');
const assert = require('node:assert/strict');
const { slug } = require('../src/slug');

test('lowers the case', () => {
  assert.equal(slug('Hello'), 'hello');
});

test('joins every word', () => {
  assert.equal(slug('One Two Three'), 'one-two-three');
});
""",
}
FIX_SLUGS = "sed -i 's|replace(/ /,|replace(/ +/g,|' src/slug.js"

PAGER = {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "pager"\nversion = "0.1.0"\nedition = "2021"\n\n'
    "[lib]\ndoctest = false\n",
    "src/lib.rs": """\
pub fn pages(items: u32, size: u32) -> u32 {
    items / size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_pages() {
        assert_eq!(pages(20, 10), 2);
    }

    #[test]
    fn partial_page() {
        assert_eq!(pages(21, 10), 3);
    }
}
""",
}
FIX_PAGER = "sed -i 's|items / size|items.div_ceil(size)|' src/lib.rs"
CARGO = {
    "needs": ["cargo"],
    "environment": {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))},
}

CART = {
    "lib/cart.rb": """\
class Cart
  def initialize(prices)
    @prices = prices
  end

  def total
    @prices.sum
  end

  def shipping
    total > 50 ? 0 : 5
  end
end
""",
    "test/cart_test.rb": """\
require "minitest/autorun"
require "cart"

class CartTest < Minitest::Test
  def test_total
    assert_equal 30, Cart.new([10, 20]).total
  end

  def test_free_shipping_from_fifty
    assert_equal 0, Cart.new([50]).shipping
  end
end
""",
}
FIX_CART = "sed -i 's/total > 50/total >= 50/' lib/cart.rb"
TEST_CART = "ruby -Ilib test/cart_test.rb"

LEAP = {
    ".gitignore": "out/\n",
    "src/Years.java": """\
public class Years {
    public static boolean isLeap(int year) {
        return year % 4 == 0;
    }
}
""",
    "test/YearsTest.java": """\
public class YearsTest {
    static void assertEquals(Object expected, Object actual) {
        if (!expected.equals(actual)) throw new AssertionError(expected + " != " + actual);
    }

    static void testCenturies() {
        assertEquals(true, Years.isLeap(2000));
        assertEquals(false, Years.isLeap(1900));
    }

    public static void main(String[] arguments) {
        testCenturies();
        System.out.println("OK");
    }
}
""",
}
FIX_LEAP = "sed -i 's/year % 4 == 0/& \\&\\& (year % 100 != 0 || year % 400 == 0)/' src/Years.java"
TEST_LEAP = "javac -d out src/*.java test/*.java && java -cp out YearsTest"

CLAMP = {
    ".gitignore": "*.bin\n",
    "clamp.c": "int clamp(int n, int low, int high) {\n    return n < low ? low : n;\n}\n",
    "tests/test_low.c": "#include <assert.h>\nint clamp(int, int, int);\n"
    "int main(void) { assert(clamp(-1, 0, 9) == 0); }\n",
    "tests/test_high.c": "#include <assert.h>\nint clamp(int, int, int);\n"
    "int main(void) { assert(clamp(12, 0, 9) == 9); }\n",
    "Makefile": "TESTS = test_low test_high\n\ntest: $(TESTS:=.bin)\n"
    "\tfor t in $^; do ./$$t || exit 1; echo ok $$t; done\n\n%.bin: tests/%.c clamp.c\n\tgcc -o $@ $^\n",
}
FIX_CLAMP = "sed -i 's/low : n;/low : n > high ? high : n;/' clamp.c"

RETRY = {
    "go.mod": "module retry\n\ngo 1.18\n",
    "retry.go": "package retry\n\nfunc Delay(attempt int) int {\n\treturn 100 * attempt\n}\n",
    "retry_test.go": """\
package retry

import "testing"

func TestDelayDoubles(t *testing.T) {
\tif got := Delay(3); got != 800 {
\t\tt.Fatalf("got %d", got)
\t}
}
""",
}
FIX_RETRY = "sed -i 's/100 \\* attempt/100 << attempt/' retry.go"
# With an empty cache, Go compiles its standard library first.
GO = {"needs": ["go"], "environment": {name: os.environ[name] for name in ["GOCACHE"] if name in os.environ}}
