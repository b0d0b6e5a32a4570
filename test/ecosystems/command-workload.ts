/** For a program `distinct` that sums the distinct numbers on its standard input. */
export const numbersWorkload = {
  code: `import random

PARAMS = {"count": [20_000]}
COMMAND = ["distinct"]
STDIN = "numbers.txt"


def setup(seed, count):
    rng = random.Random(seed)
    with open("numbers.txt", "w") as file:
        print(*(rng.randrange(100_000) for _ in range(count)), file=file)
`,
};
