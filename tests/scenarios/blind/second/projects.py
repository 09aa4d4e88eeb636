"""Small projects. Each has one bug, which one test shows and its `FIX_` command mends."""

STOCK = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n.ruff_cache/\n*.db\n.env\n.worktrees/\n",
    "README.md": "# stock\n\nWarehouse levels.\n",
    "stock/__init__.py": "",
    "stock/levels.py": """\
def available(on_hand, reserved):
    return max(on_hand - reserved, 0)


def needs_reorder(level, minimum):
    return level < minimum


def average_cost(costs):
    return sum(costs) / len(costs)
""",
    "stock/report.py": 'def line(sku, level):\n    return f"{sku}: {level}"\n',
    "tests/__init__.py": "",
    "tests/test_levels.py": """\
import unittest

from stock import levels


class LevelsTest(unittest.TestCase):
    def test_available(self):
        self.assertEqual(levels.available(10, 4), 6)

    def test_reorder_at_minimum(self):
        self.assertFalse(levels.needs_reorder(6, 5))
        self.assertTrue(levels.needs_reorder(5, 5))

    def test_average_cost(self):
        self.assertAlmostEqual(levels.average_cost([1.0, 1.5, 1.5]), 1.3333, places=3)
""",
    "tests/test_report.py": """\
import unittest

from stock.report import line


class ReportTest(unittest.TestCase):
    def test_line(self):
        self.assertEqual(line("A1", 3), "A1: 3")
""",
}
FIX_STOCK = "sed -i 's/level < minimum/level <= minimum/' stock/levels.py"
TEST_STOCK = "python -m unittest"

DURATION = {
    ".gitignore": "node_modules/\nbuild/\n.env\n",
    "package.json": '{\n  "name": "duration",\n  "version": "1.4.0",\n  "type": "module",\n'
    '  "scripts": {\n    "test": "node --test"\n  }\n}\n',
    "lib/parse.js": """\
const SECONDS = { s: 1, m: 60, h: 360 };

export function parse(text) {
  const [, count, unit] = text.match(/^(\\d+)([smh])$/);
  return Number(count) * SECONDS[unit];
}
""",
    "lib/format.js": "export function format(seconds) {\n  return `${seconds}s`;\n}\n",
    "test/parse.test.js": """\
import assert from 'node:assert';
import { describe, it } from 'node:test';
import { parse } from '../lib/parse.js';

describe('parse', () => {
  it('reads seconds', () => {
    assert.strictEqual(parse('45s'), 45);
  });

  it('reads minutes', () => {
    assert.strictEqual(parse('3m'), 180);
  });

  it('reads hours', () => {
    assert.strictEqual(parse('2h'), 7200);
  });
});
""",
}
FIX_DURATION = "sed -i 's/h: 360 /h: 3600 /' lib/parse.js"

CHECKSUM = {
    ".gitignore": "/target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "checksum"\nversion = "0.2.0"\nedition = "2021"\n\n'
    "[lib]\ndoctest = false\ntest = false\n",
    "src/lib.rs": """\
pub fn digit(number: &str) -> u32 {
    number.chars().filter_map(|c| c.to_digit(10)).sum::<u32>() % 9
}
""",
    "tests/digit.rs": """\
use checksum::digit;

#[test]
fn short_number() {
    assert_eq!(digit("123"), 6);
}

#[test]
fn long_number() {
    assert_eq!(digit("4929-1876"), 6);
}
""",
}
FIX_CHECKSUM = "sed -i 's/% 9/% 10/' src/lib.rs"

INITIALS = {
    "Rakefile": 'require "rake/testtask"\n\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n',
    "lib/initials.rb": """\
module Initials
  def self.of(name)
    name.split(" ").map { |part| part[0].upcase }.join
  end
end
""",
    "test/initials_test.rb": """\
require "minitest/autorun"
require "initials"

describe Initials do
  it "takes the first letters" do
    _(Initials.of("red fox")).must_equal "RF"
  end

  it "splits at hyphens" do
    _(Initials.of("blue-grey heron")).must_equal "BGH"
  end
end
""",
}
FIX_INITIALS = """sed -i 's|split(" ")|split(/[ -]/)|' lib/initials.rb"""

PORTS = {
    ".gitignore": "classes/\n",
    "Makefile": "test:\n\tjavac -d classes src/main/java/*.java src/test/java/*.java\n"
    "\tjava -ea -cp classes PortsTest\n",
    "src/main/java/Ports.java": """\
public class Ports {
    public static boolean isValid(int port) {
        return port > 0;
    }
}
""",
    "src/test/java/PortsTest.java": """\
public class PortsTest {
    static void testAcceptsHttp() {
        assert Ports.isValid(80);
    }

    static void testRejectsTooLarge() {
        assert !Ports.isValid(70000) : "70000 is no port";
    }

    public static void main(String[] arguments) {
        testAcceptsHttp();
        testRejectsTooLarge();
        System.out.println("PortsTest passed");
    }
}
""",
}
FIX_PORTS = "sed -i 's/port > 0/port > 0 \\&\\& port < 65536/' src/main/java/Ports.java"

SQUARES = {
    ".gitignore": "/squares\n",
    "Makefile": "squares: squares.c\n\tgcc -o $@ $<\n\n"
    "check: squares\n\t./squares | diff tests/expected.txt -\n",
    "squares.c": """\
#include <stdio.h>

int main(void) {
    for (int n = 1; n <= 4; n++)
        printf("%d\\n", n * 2);
}
""",
    "tests/expected.txt": "1\n4\n9\n16\n",
}
FIX_SQUARES = "sed -i 's/n \\* 2/n * n/' squares.c"

TRIM = {
    "lib/Trim.pm": """\
package Trim;
use strict;

sub trim {
    my ($text) = @_;
    $text =~ s/^\\s+//;
    return $text;
}

1;
""",
    "t/trim.t": """\
use strict;
use Test::More;
use Trim;

is(Trim::trim("  a"), "a", "left");
is(Trim::trim("a  "), "a", "right");
is(Trim::trim("a b"), "a b", "middle");
done_testing;
""",
}
FIX_TRIM = r"sed -i 's#s/^\\s+//#s/^\\s+|\\s+$//g#' lib/Trim.pm"


def hook(name, script):
    """Setup that installs a git hook."""
    return f"cat > .git/hooks/{name} <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x .git/hooks/{name}\n"
