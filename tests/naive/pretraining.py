"""Twins of the random stream, the shuffle, masking, packing and the sentence-pair recipe."""

from itertools import groupby, pairwise

BITS = 2**64


def random_bits(key, counter):
    value = (key + (counter + 1) * 0x9E3779B97F4A7C15) % BITS
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % BITS
    value = (value ^ value >> 27) * 0x94D049BB133111EB % BITS
    return value ^ value >> 31


def uniform(key, counter):
    return random_bits(key, counter) % 2**53 / 2**53


def below(key, counter, limit):
    return int(uniform(key, counter) * limit)


def document_draw(ids, key):
    for id_ in ids:
        key = random_bits(key, id_)
    return uniform(key, 0)


def take_evenly(lengths, wanted, slack):
    """The tokens that are taken of each document."""
    taken = []
    for number, length in enumerate(lengths):
        due = wanted / sum(lengths) * sum(lengths[: number + 1])
        if taken and taken[-1] == lengths[number - 1]:
            due += wanted // 256
        is_needed = sum(taken) + sum(lengths[number + 1 :]) < wanted - slack
        is_due = sum(taken) + length <= min(due, wanted)
        taken.append(min(length, wanted - sum(taken)) if is_needed or is_due else 0)
    return taken


def permutation(size, key):
    numbers = list(range(size))
    for place in range(1, size):
        other = below(key, place, place + 1)
        numbers[place], numbers[other] = numbers[other], numbers[place]
    return numbers


def shuffle(size, key):
    half = 4
    while half * half < size:
        half *= 2

    def step(value):
        high, low = divmod(value, half)
        for round_ in range(6):
            high, low = low, (high + random_bits(key, low * 6 + round_)) % half
        return high * half + low

    order = list(map(step, range(size)))
    while max(order) >= size:
        order = [value if value < size else step(value) for value in order]
    return order


def words_of(row, tokenizer, whole_word):
    """The places of each word's tokens."""
    special, words = set(tokenizer.all_special_ids), []
    for place, id_ in enumerate(row):
        joins = whole_word and tokenizer.id_to_token(id_).startswith("##")
        if id_ not in special and joins and words and words[-1][-1] == place - 1:
            words[-1].append(place)
        elif id_ not in special:
            words.append([place])
    return words


def mask(row, tokenizer, key, rate, whole_word, cap):
    """The masked row and its labels, with BERT's 80/10/10."""
    words = words_of(row, tokenizer, whole_word)
    quota = min(max(int(rate * sum(map(len, words)) + uniform(key, 0)), 1), cap)
    targets, passed_over = [], []

    def stretch(word, length):
        return word[below(key, 3 * len(words) + 1, len(word) - length + 1) :][:length]

    for drawn in range(len(words)):
        other = drawn + below(key, 3 * drawn + 1, len(words) - drawn)
        words[drawn], words[other] = words[other], words[drawn]
        word, left = words[drawn], quota - len(targets)
        if len(word) > max(quota, 12):
            targets += stretch(word, left)
        elif len(word) <= left:
            targets += word
        else:
            passed_over.append(word)
    if passed_over and len(targets) < quota:
        word, left = min(passed_over, key=len), quota - len(targets)
        if not targets:
            targets = stretch(word, min(len(word), cap) if len(word) <= 4 else left)
        elif len(word) > 12:
            targets += stretch(word, left)
        elif len(targets + word) <= cap and uniform(key, 3 * len(words) + 4) * len(word) < left:
            targets += word
    return corrupted(row, targets, tokenizer, key)


def parts_of(total, parts, key):
    """The sizes of so many parts of a total, cut by Floyd's method."""
    cuts = set()
    for place in range(total - parts, total - 1):
        cut = below(key, place, place + 1)
        cuts.add(place if cut in cuts else cut)
    return [b - a for a, b in pairwise([-1, *sorted(cuts), total - 1])]


def split_runs(words, longest):
    return joined([word] if len(word) <= longest else [[place] for place in word] for word in words)


def mask_runs(row, tokenizer, key, rate, whole_word, cap, mean):
    """Gaps and runs take turns around a circle of the words."""
    words, targets = words_of(row, tokenizer, whole_word), []
    if words:
        tokens = min(max(int(rate * sum(map(len, words)) + uniform(key, 0)), 1), cap)
        words = split_runs(words, max(tokens, 12))
        if rate * len(words) < 1:
            words = split_runs(words, max(tokens, 4))
        quota = min(max(int(rate * len(words) + uniform(key, 0)), 1), cap, len(words))
        rest = max(len(words) - quota, 1)
        count = min(max(int(quota / mean + uniform(key, 1)), 1), quota, rest)
        runs = parts_of(quota, count, random_bits(key, 4))
        gaps = parts_of(rest, count, random_bits(key, 7))
        place, chosen = below(key, 10, len(words)) - 1, []
        for gap, run in zip(gaps, runs, strict=True):
            chosen += [words[(place + gap + offset) % len(words)] for offset in range(run)]
            place += gap + run
        for word in chosen:
            if targets and len(targets) + len(word) > cap:
                break
            targets += word[:cap]
    return corrupted(row, targets, tokenizer, key)


def corrupted(row, targets, tokenizer, key):
    special = set(tokenizer.all_special_ids)
    ordinary = [id_ for id_ in range(len(tokenizer)) if id_ not in special]
    masked, labels = list(row), [-100] * len(row)
    for number, place in enumerate(targets):
        labels[place], fate = row[place], uniform(key, 3 * number + 2)
        if fate < 0.8:
            masked[place] = tokenizer.mask_token_id
        elif fate < 0.9:
            masked[place] = ordinary[below(key, 3 * number + 3, len(ordinary))]
    return masked, labels


def pack(sizes, width):
    """The pieces' numbers in each row."""
    left, rows = list(range(len(sizes))), []
    while left:
        gap = width
        rows.append([])
        while fitting := [piece for piece in left if sizes[piece] <= gap]:
            finishing = [
                piece
                for piece in fitting
                if sizes[piece] == gap
                or any(other != piece and sizes[piece] + sizes[other] == gap for other in fitting)
            ]
            piece = max(finishing or fitting, key=sizes.__getitem__)
            if 2 * max(sizes[other] for other in fitting) < gap and left[0] in fitting:
                piece = left[0]
            rows[-1].append(piece)
            left.remove(piece)
            gap -= sizes[piece]
    return rows


def running_text(rows, line_end):
    """Rows of ids, with any line end between each two."""
    return joined([*row, line_end] for row in rows)[:-1] if line_end is not None else joined(rows)


def framed_row(pieces, before, after, width, pad_id, pad_left):
    """A row's ids, attention mask and positions."""
    framed = [[*before, *piece, *after] for piece in pieces]
    places = [(id_, 1, position) for piece in framed for position, id_ in enumerate(piece)]
    padding = [(pad_id, 0, 0)] * (width - len(places))
    return list(map(list, zip(*(padding + places if pad_left else places + padding), strict=True)))


def in_rows(ids, width):
    return [ids[start : start + width] for start in range(0, len(ids), width)]


def marked(documents, before, after):
    """One stream of all the documents, each between its marks."""
    return joined([*before, *document, *after] for document in documents)


def documents_of(rows):
    return [list(group) for has_tokens, group in groupby(rows, bool) if has_tokens]


def gather(sentences, target):
    taken = sentences[:1]
    while len(taken) < len(sentences) and sum(map(len, taken)) < target:
        taken.append(sentences[len(taken)])
    return taken


def trimmed(a, b, room, key):
    pair, tosses = [a, b], [0, 0]
    while len(pair[0]) + len(pair[1]) > room:
        side = 0 if len(pair[0]) > len(pair[1]) else 1
        word, bit = divmod(tosses[side], 64)
        from_front = random_bits(random_bits(key, side), 64 * word) >> bit & 1
        pair[side] = pair[side][1:] if from_front else pair[side][:-1]
        tosses[side] += 1
    return pair


def joined(sentences):
    return [id_ for sentence in sentences for id_ in sentence]


def pairs(documents, room, short_seq_prob, pass_key):
    """(is_random, A, B, how many sentences were gathered) for one pass."""
    for number, rest in enumerate(documents):
        key, draw = random_bits(pass_key, number), 0
        target = 2 + below(key, 1, room - 1) if uniform(key, 0) < short_seq_prob else room
        while rest:
            chunk, draw = gather(rest, target), draw + 8
            cut = 1 + below(key, draw, len(chunk) - 1)
            a, b = joined(chunk[:cut]), joined(chunk[cut:])
            is_random = len(chunk) == 1 or uniform(key, draw + 1) < 0.5
            if is_random:
                others = documents[:number] + documents[number + 1 :]
                other = others[below(key, draw + 2, len(others))]
                b = joined(gather(other[below(key, draw + 3, len(other)) :], target - len(a)))
            rest = rest[cut if is_random else len(chunk) :]
            yield is_random, *trimmed(a, b, room, random_bits(key, draw + 4)), len(chunk)
