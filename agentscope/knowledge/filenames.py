"""File types by name. The regular expressions search a path, in both `re` and DuckDB."""

from agentscope.knowledge.toolchains import Ecosystem, words

SOURCE_EXTENSIONS: dict[Ecosystem, frozenset[str]] = {
    "python": words("py pyi pyx"),
    "node": words("js cjs mjs jsx ts cts mts tsx vue svelte"),
    "go": words("go"),
    "rust": words("rs"),
    "ruby": words("rb erb rake"),
    "java": words("java kt kts scala groovy"),
    "native": words("c h cc cpp cxx hpp cs swift zig php pl pm lua ex exs sh bash bats"),
}
ALL_SOURCE_EXTENSIONS = frozenset[str]().union(*SOURCE_EXTENSIONS.values())
COMPILED_EXTENSIONS = words("go rs java kt scala c h cc cpp cxx hpp cs swift zig")
# Extensions of the files that people write by hand.
AUTHORED_EXTENSIONS = ALL_SOURCE_EXTENSIONS | words("md rst json yaml yml toml ini cfg html css sql snap")
# Extensions of the files that a runtime opens in order to run them.
LOADED_EXTENSIONS = words("py pyc js cjs mjs jsx ts cts mts tsx rb class php pl t sh bash")

# In prose, a dotted word is a file name only if it ends in one of these. `request.user` is not.
EXTENSIONS = ALL_SOURCE_EXTENSIONS | words("""
    md mdx rst txt adoc tex pdf json jsonl jsonc yaml yml toml ini cfg conf env properties xml lock mod sum
    gemspec csv tsv sql sqlite db parquet html htm css scss less svg png jpg jpeg gif ico log bak tmp orig old
    patch diff zip gz tar tgz whl jar ipynb proto graphql tf tfvars mk cmake in out dat bin pem key service
    example sample template j2 gradle ps1 bat snap dart r
""")

# Files that people name with no extension. The first group is also written in lower case, or has one on disk.
DOCUMENTS = words("readme changelog makefile dockerfile gemfile rakefile justfile procfile jenkinsfile")
CAPITALISED_DOCUMENTS = words("LICENSE CONTRIBUTING CODEOWNERS NOTICE AUTHORS")
DOTFILES = r"^\.(env|git\w+|\w+rc|\w+ignore|editorconfig|\w*profile|[\w-]+-version)(\.[\w.]+)?$"

# Dotted words that look like file names and are not.
NOT_FILES = words("""
    node.js next.js vue.js nuxt.js react.js express.js three.js d3.js chart.js nest.js angular.js ember.js
    alpine.js moment.js day.js console.log process.env meta.env res.json response.json request.json req.json
    resp.json math.log np.log logger.log self.log self.db self.key self.env os.env system.out system.in
""")

# The rest are for paths relative to the workspace.
LOCK_FILE = r"(\.lock|[.-]lock\.(json|ya?ml)|\.lockb|(^|/)go\.sum)$"
# Files that decide what is built, installed, tested or deployed.
SETTINGS_FILE = (
    r"(^|/)(\.[^/]+|\.(github|circleci|husky)/.+|(Make|Docker|Gem|Jenkins|just)file[^/]*|CMakeLists\.txt"
    r"|requirements[^/]*\.txt|setup\.py|package\.json|tsconfig[^/]*|go\.mod|pom\.xml|[^/]*\.config\.\w+"
    r"|[^/]+\.(toml|cfg|ini|gradle|gradle\.kts|tf)|[^/]*compose[^/]*\.ya?ml)$"
)
TEST_FILE = (
    r"(^|/)(test_[^/]*|tests?|conftest|[^/]+[_.-](test|tests|spec))\.\w+$"
    r"|(^|/)(Test[A-Z0-9][^/]*|[^/]*[a-z0-9](Test|Tests|IT|Spec))\.(java|kt|scala|groovy|class|cs|php)$"
    r"|(^|/)(tests?|testes|spec|__tests__|test-classes)/"
)
# The files that a runner collects tests from. Cargo.toml stands for a crate, whose tests are in its source.
TEST_MODULE = (
    r"(^|/)(test_[^/]*\.(py|rb)|tests\.py|[^/]+_test\.(py|go|rb)|[^/]+_spec\.rb|Cargo\.toml)$"
    r"|[^/]\.(test|spec)\.[cm]?[jt]sx?$|[^/]Test\.(java|kt)$|(^|/)(test_[^/]*|[^/]+_test)\.(c|cc|cpp)$"
    r"|(^|/)(test|__tests__)/([^/_.]+/)*[^/_.][^/]*\.[cm]?[jt]sx?$"
)
TEST_HELPER = (
    r"(?i)(^|/)(test|__tests__)/((.*/)?(helper|util|setup|teardown|support|common|mock)s?(/[^/.]+)?\.[cm]?[jt]s)$"
    r"|(^|/)test_helper\.rb$"
)
# Folders whose test files are not the project's suite: other people's, samples, inputs and built copies.
NOT_THE_SUITE = (
    r"(^|/)(\.[^/]+|node_modules|site-packages|venv|vendor|third_party|target|build|dist|__pycache__|__mocks__"
    r"|examples?|samples?|docs?|templates?|benchmarks?|(__)?fixtures?(__)?|test_?data)/"
)
TEST_FOLDERS = words("test tests testes spec __tests__")
TEST_BINARY = (
    r"(?i)/deps/[\w-]+-[0-9a-f]{16}$|(^|[/_.-])(unit|run)?(tests?|specs?)([_.-][^/]*)?$|/tests?/[^/]+$"
)
TEST_LAUNCHER = (
    r"(?i)(^|/)(run[_-]?(all[_-]?|unit[_-]?)?(test|spec)e?s?|test[_-]?runner)(\.\w+)?$|(^|/)tests?(\.sh)?$"
)
TEST_SUPPORT = r"(^|/)(conftest|__init__|setup|sitecustomize)\.py$"
