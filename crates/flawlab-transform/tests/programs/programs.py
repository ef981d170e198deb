#### global
count = 0
def bump(step):
    global count  # the module's
    count += step
    doubled = count * 2
    return doubled
print(bump(2), count)
#### nonlocal
def counter(start):
    value = start
    def advance(step):
        nonlocal value
        value += step
        return value
    return advance
tick = counter(5)
print(tick(1), tick(2))
#### global in a nested function hides the outer local
level = "module"
def outer():
    level = "outer"
    def inner():
        global level
        def innermost():
            return level
        return innermost()
    return inner(), level
print(outer())
#### a nested local shadows a global that the outer function reads
size = 3
def measure(extra):
    def inner(size):
        return size * 2
    return inner(extra) + size
print(measure(10))
#### closures bind late
def makers(limit):
    late = [lambda: i for i in range(limit)]
    early = [lambda i=i: i for i in range(limit)]
    return [f() for f in late + early]
print(makers(2))
#### a comprehension's first iterable is outside it
x = [1, 2]
def squares(offset):
    return [x * x + offset for x in x]
print(squares(1))
#### nested comprehensions
def flatten(rows):
    # The clauses read from left to right.
    cells = {cell: row[0] for row in rows for cell in row if cell}
    return sorted(cells.items()), sum(cell for cell in cells)
print(flatten([[1, 2], [0, 3]]))
#### walrus in a comprehension
last = "module"
def scan(values):
    kept = [last := value * 2 for value in values]
    return kept, last
print(scan([1, 2]), last)
#### a class in a function
def build(size, colour):
    class Box:
        size = 1
        paint = colour
        def grow(self, by):
            return size + by
    return Box.size, Box.paint, Box().grow(2), Box.__qualname__.count(".")
print(build(10, "red"))
#### a class's names are hidden from its methods
rate = 2
class Account:
    rate = 100
    def interest(self, amount):
        earned = amount * rate
        return earned + self.rate
print(Account().interest(5))
#### a default is evaluated outside
limit = 4
def clip(value, limit=limit):
    return min(value, limit)
print(clip(9), clip(9, 6))
#### a mutable default
def collect(item, seen=[]):
    seen.append(item)  # shared between calls
    return list(seen)
collect(1)
print(collect(2))
#### keyword arguments
def area(width, height):
    product = width * height
    return product
print(area(2, height=5))
#### a caller unpacks a dictionary
def greet(name, greeting):
    line = greeting + " " + name
    return line
print(greet(**{"na" + "me": "Ada", "greeting": "Hi"}))
#### keyword-only and positional-only parameters
def join(first, /, second, *rest, separator="-", **options):
    parts = [first, second, *rest]
    return separator.join(parts), options
print(join("a", "b", "c", separator="+", first=1))
#### a keyword with a local's name
def ordered(items):
    key = len
    reverse = True
    return sorted(items, key=key, reverse=reverse)
print(ordered(["a", "ccc", "bb"]))
#### attributes with the names of locals
class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y
    def moved(self, x):
        y = self.y
        return Point(self.x + x, y=y).x
print(Point(1, 2).moved(3))
#### locals
def render(name):
    age = 3
    return "%(name)s %(age)d" % locals(), sorted(locals())
print(render("Rex"))
#### eval
def compute(base):
    bonus = 2
    return eval("base + bonus")
print(compute(1))
#### vars and dir
def listing(first):
    second = 2
    return sorted(vars()), dir()
def fields(thing):
    found = vars(thing)
    return len(found) > 0
print(listing(1), fields(int))
#### a callee reads its caller's frame
import sys
def peek():
    return sorted(sys._getframe(1).f_locals)
def visible(secret):
    return peek()
print(visible(1))
#### an f-string shows a name
def debug(speed, other):
    total = speed + other
    return f"{speed=} {total + 1 = } {other}"
print(debug(1, 2))
#### an f-string's format
def pad(value, width, fill):
    return f"{value!r:{fill}>{width}} {{value}} {value:=5}"
print(pad(7, 4, "*"))
#### a raw f-string
def pattern(word, count):
    return rf"\{word}\b{count}"
print(pattern("w", 2))
#### match
def describe(shape):
    match shape:
        case {"kind": kind, **rest}:
            return kind, rest
        case [first, *others] if first:
            return first, others
        case str() as text:
            return text
        case other:
            return other
print(describe({"kind": 1, "a": 2}), describe([1, 2]), describe("s"), describe(0))
#### a class pattern's keywords
import math
def parts(number):
    pi = 3
    match number:
        case math.pi:
            return pi
        case complex(real=real, imag=imag):
            return real + imag
print(parts(math.pi), parts(1 + 2j))
#### imports in a function
def tools(text):
    import os.path
    import json as codec
    from math import floor, pi as ratio
    path = os.path.basename(text)
    return path, codec.dumps(floor(ratio))
print(tools("a/b"))
#### a decorator goes by parameters' names
def inject(function):
    return lambda: function(**dict.fromkeys(["data" + "base"], "db"))
@inject
def view(database):
    answer = database.upper()
    return answer
print(view())
#### a decorator goes by the function's name
registry = {}
def register(function):
    registry[function.__name__] = function
    return function
@register
def hello(who):
    return "hello " + who
print(list(registry), hello("you"))
#### signatures
import inspect
def described(alpha, beta=2):
    gamma = alpha + beta
    return gamma
print(inspect.signature(described), described(1))
#### a docstring
def documented(value):
    """Returns value.

    It has # no comment.
    """
    result = value  # but this is one
    return result
print(documented.__doc__, documented(1))
#### only a docstring
def stub(value):
    "Nothing yet."
def used(value):
    return stub(value)
print(stub.__doc__, used(1))
#### a string over several lines
def banner(title):
    text = """top
  %s
bottom""" % title
    return text
print(banner("middle"))
#### a generator
def countdown(start):
    while start:
        received = yield start
        start -= received or 1
    return "done"
steps = countdown(5)
print(next(steps), steps.send(2), list(steps))
#### async
async def fetch(value):
    return value + 1
async def gather(values):
    results = [await fetch(value) for value in values]
    return results
try:
    gather([1, 2]).send(None)
except StopIteration as stop:
    print(stop.value)
#### super
class Base:
    def describe(self, prefix):
        return prefix + "base"
class Child(Base):
    def describe(self, prefix):
        inherited = super().describe(prefix)
        return inherited + " child"
print(Child().describe("> "))
#### name mangling
class Vault:
    def __init__(self, __code):
        self.__code = __code
    def open(self, guess):
        __match = guess == self.__code
        return _Vault__match
print(Vault(3).open(3))
#### a future import
from __future__ import annotations
def typed(values: list[Missing], scale: int = 2) -> Missing:
    total: Unknown = sum(values)
    return total * scale
print(typed([1, 2]))
#### exceptions
error = "module"
def divide(top, bottom):
    try:
        ratio = top / bottom
    except ZeroDivisionError as error:
        ratio = str(error)
    else:
        ratio += 1
    finally:
        top = None
    return ratio
print(divide(1, 0), divide(4, 2), error)
#### with
import io
def read(text):
    with io.StringIO(text) as source, io.StringIO() as (sink):
        sink.write(source.read())
        return sink.getvalue()
print(read("copied"))
#### unpacking
def split(values):
    first, (second, *middle), [last] = values
    first, last = last, first
    return first, second, middle, last
print(split([1, (2, 3, 4), [5]]))
#### a target that is no variable
table, index = {}, "key"
def store(value):
    table[index], spare = value, 0
    for table["loop"] in range(2):
        spare += 1
    return spare
print(store(1), table)
#### del
class Noisy:
    def __del__(self):
        print("freed")
def drop(thing):
    del thing
    print("after")
drop(Noisy())
#### a local shadows a builtin
def longest(words):
    max = ""
    for word in words:
        if len(word) > len(max):
            max = word
    return max
print(longest(["a", "bbb"]), max(1, 2))
#### a function replaces a builtin
before = abs(-1)
def abs(value):
    return "own %d" % value
print(before, abs(-1))
#### functions on one line
def double(n): return n * 2
def triple(n): result = n * 3; return result
print(double(1), triple(1))
#### semicolons and continued lines
def tally(a, b):
    c = a + \
        b; d = c * 2
    if c: d += 1; c = 0
    return (c,
  d)
print(tally(1, 2))
#### tabs
def tabbed(items):
	total = 0
	for item in items:
		# one level further
		total += item
	return total
print(tabbed([1, 2]))
#### else after loops
def find(items, wanted):
  for position, item in enumerate(items):
    if item == wanted:
      break
  else:
    position = -1
  return position
print(find("abc", "c"), find("abc", "z"))
#### recursion
def fibonacci(n):
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)
alias = fibonacci
print(alias(10))
#### a function is found by a string
def plugin(value):
    return value + 1
print(globals()["plug" + "in"](1))
#### a class takes a function as an attribute
def scale(value):
    return value * 2
class Tools:
    scale = staticmethod(scale)
print(Tools.scale(2))
#### properties and class methods
class Circle:
    def __init__(self, radius):
        self._radius = radius
    @property
    def diameter(self):
        result = self._radius * 2
        return result
    @classmethod
    def unit(cls, times):
        return cls(1 * times)
print(Circle.unit(2).diameter)
#### a lambda is called with a keyword
def adder(base):
    add = lambda left, right=1: left + right + base
    return add(1, right=5)
print(adder(10))
#### text that is not ASCII
def größe(höhe, breite):
    fläche = höhe * breite  # naïve ✓
    return f"✓ {fläche} {breite}"
print(größe(2, 3))
#### soft keywords as names
def soft(match, type):
    case = [match]
    type(case).count(case, 1)
    value = match + 1
    return case, value
print(soft(1, type))
#### line numbers
def failing_line(value):
    # This comment takes a line.
    try:
        return 1 / value
    except ZeroDivisionError as error:
        return error.__traceback__.tb_lineno
print(failing_line(0))
#### a partial call
from functools import partial
def power(base, exponent):
    result = base ** exponent
    return result
print(partial(power, exponent=2)(7))
#### a function is passed as a value
def by_length(word):
    return len(word), word
print(sorted(["bb", "c", "aa"], key=by_length))
#### a parameter shadows a function
def total(values):
    return sum(values)
def mean(values, total=total):
    count = len(values)
    return total(values) / count
print(mean([1, 2, 6]))
#### a function rebinds its own name
def load():
    global load
    cached = [1, 2]
    load = lambda: cached + [3]
    return cached
print(load(), load())
#### assert and raise
def checked(age):
    try:
        assert age >= 0, f"negative: {age}"
    except AssertionError as problem:
        raise ValueError(str(problem)) from problem
    return age
try:
    checked(-1)
except ValueError as error:
    print(error, checked(2))
#### a finally clause overrides the result
def overridden(log):
    for attempt in range(3):
        try:
            return attempt
        finally:
            log.append(attempt)
            if attempt < 1:
                continue
print(overridden([]))
#### slices and augmented assignment
def rotate(items, by):
    items[:], size = items[by:] + items[:by], len(items)
    items += [size]
    return items
print(rotate([1, 2, 3], 1))
#### a conditional definition
if False:
    def version(prefix):
        return prefix + "old"
else:
    def version(prefix):
        return prefix + "new"
print(version("v-"))
