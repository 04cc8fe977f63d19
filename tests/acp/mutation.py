"""Small changes to sound JSON and bytes, of the kinds that faulty programs make."""

import copy

ODD = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1.0,
        1.5,
        10**30,
        "",
        " ",
        ".",
        "..",
        "./",
        "/",
        "'",
        "a\0b",
        "\ud83d",
        "你好",
    ),
    *("http://[", "a" * 5000, [], [[]], [None], [{}], {}, {"a": {}}, {"": ""}, {"a=b": "\0"}, {"\ud83d": 1}),
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutate(value, random):
    value = copy.deepcopy(value)
    for _ in range(random.choice((1, 1, 2, 3))):
        if found := list(places(value)):
            (holder, key), (other, other_key) = random.choice(found), random.choice(found)
            if random.random() < 0.2:
                del holder[key]
            else:
                holder[key] = copy.deepcopy(random.choice([*ODD, *[other[other_key]] * 4]))
    return value


def damage(data, random):
    data = bytearray(data)
    for _ in range(random.choice((1, 1, 2, 5))):
        at = random.randrange(len(data) + 1)
        data[at : at + random.choice((0, 1, 1, 1, 4, 40))] = random.choice(
            (b"", b"\n", b"{", b"}", b'"', b"\0", b"\xff", b"\xff" * 4, random.randbytes(1))
        )
    return bytes(data)
