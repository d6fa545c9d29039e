"""The size and work limits of graph files, expressions and templates. Passing one raises a clear error."""

MAX_FILE_NODES = 20_000
MAX_FILE_VALUES = 1_000_000  # with aliases expanded, so that a small file cannot stand for a huge one
MAX_NESTING = 100  # lists and mappings within one another, in a file
MAX_SUBGRAPH_DEPTH = 200

MAX_EXPRESSION_LENGTH = 10_000
MAX_TEMPLATE_LENGTH = 1_000_000

# The rest apply to one evaluation of one expression or template.
MAX_PASSES = 1_000_000  # through comprehensions and loops
MAX_SIZE = 50_000_000  # of all that it builds: a character counts 1, an item ITEM_SIZE
ITEM_SIZE = 10
MAX_DIGITS = 4_000
MAX_CPU_SECONDS = 5
