# The history of wordkit, an invented library that `perfmine run` mines when it is given no repository.
#
# A commit can `write` whole files, `append` to them, and `replace` a passage that occurs exactly once.
# It goes on main unless it names a `branch`; `merge` brings that branch's edits into main in a merge commit.
# The comments say what a commit is for. They do not reach the repository.

author: Wordkit Developers <wordkit@example.com>

commits:
  - date: 2024-03-04T09:12:00Z
    message: Start wordkit with a tokenizer
    write:
      .gitignore: |
        __pycache__/
        .asv/
        .pytest_cache/
        dist/
      README.md: |
        # wordkit

        Small tools for counting, comparing and finding words. Pure Python, no dependencies.

        ```python
        >>> from wordkit import tokenize
        >>> tokenize("Call me Ishmael.")
        ['Call', 'me', 'Ishmael']
        ```

        Run the tests with `pip install -e ".[test]" && pytest`.
      CHANGELOG.md: |
        # Changelog

        ## Unreleased

        - Add `tokenize`.
      pyproject.toml: |
        [build-system]
        requires = ["flit_core>=3.4,<4"]
        build-backend = "flit_core.buildapi"

        [project]
        name = "wordkit"
        version = "0.1.0"
        description = "Small tools for counting, comparing and finding words"
        readme = "README.md"
        requires-python = ">=3.8"

        [project.optional-dependencies]
        test = ["pytest>=7"]

        [tool.pytest.ini_options]
        addopts = "--doctest-modules"
        pythonpath = ["."]
        testpaths = ["tests", "wordkit"]
      wordkit/__init__.py: |
        """Small tools for counting, comparing and finding words."""

        from wordkit.tokens import tokenize as tokenize
      wordkit/tokens.py: |
        """Splitting text into words."""


        def _scan(text):
            """Yield each run of letters and digits."""
            letters = []
            for position in range(len(text)):
                if text[position].isalnum():
                    letters.append(text[position])
                elif letters:
                    yield "".join(letters)
                    letters = []
            if letters:
                yield "".join(letters)


        def tokenize(text):
            """Return the words of a text, without spaces or punctuation.

            >>> tokenize("Call me Ishmael.")
            ['Call', 'me', 'Ishmael']
            """
            return list(_scan(text))
      tests/test_tokens.py: |
        from wordkit import tokenize


        def test_drops_punctuation():
            words = tokenize("Whenever November drizzles, however briefly, sailors remember harbours.")
            assert words == ["Whenever", "November", "drizzles", "however", "briefly", "sailors", "remember", "harbours"]


        def test_keeps_digits_and_accents():
            assert tokenize("café_crème costs 12 francs") == ["café", "crème", "costs", "12", "francs"]


        def test_text_without_words():
            assert tokenize(" ... ") == []

  - date: 2024-03-19T17:40:00Z
    message: Add vocabulary and rank_words
    write:
      wordkit/counting.py: |
        """Which words occur, and how often."""


        def vocabulary(words):
            """Return each distinct word once, in order of first appearance.

            >>> vocabulary(["to", "be", "or", "not", "to", "be"])
            ['to', 'be', 'or', 'not']
            """
            found = []
            for word in words:
                if word not in found:
                    found.append(word)
            return found


        def rank_words(words):
            """Return (word, count) pairs, the commonest first and ties in alphabetical order.

            >>> rank_words(["row", "row", "row", "boat"])
            [('row', 3), ('boat', 1)]
            """
            words = list(words)
            pairs = [(word, words.count(word)) for word in set(words)]
            return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
      tests/test_counting.py: |
        from wordkit import rank_words, vocabulary


        def test_vocabulary_keeps_first_appearances():
            words = ["wind", "rain", "wind", "hail", "snow", "rain", "mist"]
            assert vocabulary(words) == ["wind", "rain", "hail", "snow", "mist"]


        def test_vocabulary_of_nothing():
            assert vocabulary([]) == []


        def test_rank_words_puts_the_commonest_first():
            ranking = rank_words(["whale", "sea", "ship", "sea", "anchor", "sea", "mast"])
            assert ranking[0] == ("sea", 3)
            assert len(ranking) == 5
    append:
      CHANGELOG.md: |
        - Add `vocabulary` and `rank_words`.
    replace:
      - file: wordkit/__init__.py
        old: |
          from wordkit.tokens import tokenize as tokenize
        new: |
          from wordkit.counting import rank_words as rank_words
          from wordkit.counting import vocabulary as vocabulary
          from wordkit.tokens import tokenize as tokenize

  - date: 2024-05-07T11:03:00Z
    message: Add Concordance, to find where words occur
    write:
      wordkit/concordance.py: |
        """Finding where words occur."""

        import unicodedata


        def _fold(word):
            """Return the spelling under which a word is looked up."""
            return unicodedata.normalize("NFKC", word).lower()


        class Concordance:
            """The words of one text, searchable without regard to case.

            >>> Concordance(["Tiger", "tiger", "burning", "bright"]).positions("tiger")
            [0, 1]
            """

            def __init__(self, words):
                self._words = list(words)

            def __len__(self):
                return len(self._words)

            def positions(self, word):
                """Return every position at which a word occurs."""
                wanted = _fold(word)
                return [position for position, other in enumerate(self._words) if _fold(other) == wanted]

            def search(self, words):
                """Return the positions of each of several words."""
                return {word: self.positions(word) for word in words}
      tests/test_concordance.py: |
        from wordkit import Concordance


        def test_search_finds_every_occurrence():
            concordance = Concordance(["The", "owl", "and", "the", "cat", "went", "to", "sea"])
            found = concordance.search(["the", "owl", "cat", "sea", "went", "boat", "honey", "to"])
            assert found["the"] == [0, 3]
            assert found["sea"] == [7]
            assert found["boat"] == []


        def test_positions_can_be_changed_by_the_caller():
            concordance = Concordance(["far", "far", "away"])
            concordance.positions("far").clear()
            assert concordance.positions("far") == [0, 1]


        def test_length_counts_repeats():
            assert len(Concordance(["far", "far", "away"])) == 3
    append:
      CHANGELOG.md: |
        - Add `Concordance`.
    replace:
      - file: wordkit/__init__.py
        old: |
          from wordkit.counting import rank_words as rank_words
        new: |
          from wordkit.concordance import Concordance as Concordance
          from wordkit.counting import rank_words as rank_words

  - date: 2024-06-21T14:26:00Z
    message: Add edit_distance
    write:
      wordkit/spelling.py: |
        """Comparing spellings."""


        def edit_distance(first, second):
            """Return how many insertions, deletions and substitutions turn one word into another.

            >>> edit_distance("kitten", "sitting")
            3
            """
            above = list(range(len(second) + 1))
            for row, letter in enumerate(first, 1):
                current = [row]
                for column in range(len(second)):
                    substitution = above[column] + (letter != second[column])
                    current.append(min(substitution, above[column + 1] + 1, current[column] + 1))
                above = current
            return above[-1]
      tests/test_spelling.py: |
        from wordkit import edit_distance


        def test_distance_counts_each_kind_of_edit():
            assert edit_distance("intention", "execution") == 5


        def test_distance_from_the_empty_word():
            assert edit_distance("", "word") == 4
    append:
      CHANGELOG.md: |
        - Add `edit_distance`.
    replace:
      - file: wordkit/__init__.py
        old: |
          from wordkit.tokens import tokenize as tokenize
        new: |
          from wordkit.spelling import edit_distance as edit_distance
          from wordkit.tokens import tokenize as tokenize

  - date: 2024-08-02T08:55:00Z
    message: Fix Concordance missing words spelled with ß
    append:
      tests/test_concordance.py: |2


        def test_sharp_s_matches_double_s():
            assert Concordance(["Straße"]).positions("STRASSE") == [0]
    replace:
      - file: wordkit/concordance.py
        old: word).lower()
        new: word).casefold()

  # A real speed-up: a function goes from quadratic to linear.
  - date: 2024-09-12T10:31:00Z
    message: |
      Speed up vocabulary on long texts

      Looking each word up in the result list took quadratic time.
    append:
      CHANGELOG.md: |
        - `vocabulary` is much faster on long texts.
    replace:
      - file: wordkit/counting.py
        old: |2
              found = []
              for word in words:
                  if word not in found:
                      found.append(word)
              return found
        new: |2
              return list(dict.fromkeys(words))

  # A decoy: the claim is sincere, but the inner loop does the same work as before.
  - date: 2024-09-16T19:08:00Z
    message: Make edit_distance faster by hoisting len() out of the loop
    replace:
      - file: wordkit/spelling.py
        old: |2
              above = list(range(len(second) + 1))
        new: |2
              width = len(second)
              above = list(range(width + 1))
      - file: wordkit/spelling.py
        old: "for column in range(len(second)):"
        new: "for column in range(width):"

  # A real speed-up in a private generator, which tests reach only through its caller. It arrives as a merge whose
  # own message makes no claim, with a benchmark that the base does not have.
  - date: 2024-09-18T13:47:00Z
    branch: scanner
    message: Add an ASV benchmark for tokenize
    write:
      asv.conf.json: |
        {
          "version": 1,
          "project": "wordkit",
          "repo": ".",
          "branches": ["main"],
          "environment_type": "virtualenv",
          "benchmark_dir": "benchmarks"
        }
      benchmarks/__init__.py: ""
      benchmarks/bench_tokens.py: |
        from wordkit import tokenize


        class Tokenize:
            def setup(self):
                self.text = " ".join(f"Paragraph {number} mentions something altogether different." for number in range(8000))

            def time_long_text(self):
                tokenize(self.text)

  - date: 2024-09-18T15:20:00Z
    branch: scanner
    message: |
      Speed up the scanner with a regular expression

      Stepping through the text one character at a time dominated the profile.
    append:
      CHANGELOG.md: |
        - `tokenize` is faster.
    replace:
      - file: wordkit/tokens.py
        old: |
          """Splitting text into words."""
        new: |
          """Splitting text into words."""

          import re

          _WORD = re.compile(r"[^\W_]+")
      - file: wordkit/tokens.py
        old: |2
              letters = []
              for position in range(len(text)):
                  if text[position].isalnum():
                      letters.append(text[position])
                  elif letters:
                      yield "".join(letters)
                      letters = []
              if letters:
                  yield "".join(letters)
        new: |2
              yield from _WORD.findall(text)

  # A decoy: "faster" in a commit that changes no code.
  - date: 2024-09-19T07:15:00Z
    message: Explain how to make repeated searches faster
    append:
      README.md: |

        ## Performance

        Build one `Concordance` for a text and keep it. That is faster than tokenizing again for each search.

  - date: 2024-09-20T16:02:00Z
    merge: scanner
    message: |
      Merge pull request #14 from wordkit/scanner

      Rewrite the scanner

  # A decoy: much faster, but ties now come in order of appearance. A test makes such a call and checks too little.
  - date: 2024-09-24T12:44:00Z
    message: |
      Optimize rank_words with Counter

      Counting in one pass is far faster than calling list.count for every word.
    replace:
      - file: wordkit/counting.py
        old: |
          """Which words occur, and how often."""
        new: |
          """Which words occur, and how often."""

          from collections import Counter
      - file: wordkit/counting.py
        old: |2
              words = list(words)
              pairs = [(word, words.count(word)) for word in set(words)]
              return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
        new: |2
              return Counter(words).most_common()

  # A real speed-up: a class builds an index, which changes its private layout.
  - date: 2024-09-30T09:37:00Z
    message: |
      Index the words of a Concordance for faster searches

      Every lookup used to fold and compare the whole text again.
    append:
      CHANGELOG.md: |
        - `Concordance.search` is faster for many words.
    replace:
      - file: wordkit/concordance.py
        old: |2
                  self._words = list(words)
        new: |2
                  self._index = {}
                  self._length = 0
                  for word in words:
                      self._index.setdefault(_fold(word), []).append(self._length)
                      self._length += 1
      - file: wordkit/concordance.py
        old: return len(self._words)
        new: return self._length
      - file: wordkit/concordance.py
        old: |2
                  wanted = _fold(word)
                  return [position for position, other in enumerate(self._words) if _fold(other) == wanted]
        new: |2
                  return list(self._index.get(_fold(word), ()))

  # A decoy: a speed-up that the next commit takes back.
  - date: 2024-10-03T18:21:00Z
    message: Cache edit_distance to speed up repeated comparisons
    replace:
      - file: wordkit/spelling.py
        old: &uncached |
          """Comparing spellings."""


          def edit_distance(first, second):
        new: &cached |
          """Comparing spellings."""

          from functools import lru_cache


          @lru_cache(maxsize=None)
          def edit_distance(first, second):

  # The id below changes with any edit above this line.
  - date: 2024-10-05T08:09:00Z
    message: |
      Revert "Cache edit_distance to speed up repeated comparisons"

      This reverts commit a2535b3655781f62ca6f66e568a83d89435e9477.

      Callers also compare lists of words, which cannot be hashed.
    replace:
      - file: wordkit/spelling.py
        old: *cached
        new: *uncached

  - date: 2025-01-14T10:50:00Z
    message: Fix the order of ties in rank_words
    append:
      CHANGELOG.md: |
        - `rank_words` lists ties in alphabetical order again.
      tests/test_counting.py: |2


        def test_rank_words_lists_ties_alphabetically():
            assert rank_words(["whale", "anchor"]) == [("anchor", 1), ("whale", 1)]
    replace:
      - file: wordkit/counting.py
        old: Counter(words).most_common()
        new: "sorted(Counter(words).items(), key=lambda pair: (-pair[1], pair[0]))"

  - date: 2025-02-10T15:30:00Z
    message: Release 0.2.0
    replace:
      - file: pyproject.toml
        old: version = "0.1.0"
        new: version = "0.2.0"
      - file: CHANGELOG.md
        old: "## Unreleased"
        new: "## 0.2.0"
