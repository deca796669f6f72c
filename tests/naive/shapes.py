"""The twin of `first_of_each_shape` in subword.pipeline.shapes."""


def first_of_each_shape(words, letters):
    shapes = [
        [letters[ord(c)] if ord(c) < len(letters) else ord(c) for c in word] for word in words
    ]
    firsts = sorted({shapes.index(shape) for shape in shapes})
    return firsts, [firsts.index(shapes.index(shape)) for shape in shapes]
