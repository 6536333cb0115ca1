"""How many short tables each library decodes exactly. Those that are not installed are left out.

python benchmarks/decoding.py    # after: pip install beautifulsoup4 charset-normalizer chardetng-py faust-cchardet
"""

import importlib
from collections import Counter
from collections.abc import Iterator

SAMPLES = [
    (
        "cp1251",
        [
            "What is this?,кошка",
            "Что это?,собака",
            "Какого цвета машина?,красная",
            "Есть ли трещина?,да",
            "Сколько людей?,двое",
        ],
    ),
    (
        "cp1252",
        [
            "What is this?,café",
            "Où est le chat ?,à gauche",
            "Quelle pièce ?,séjour",
            "Est-ce cassé ?,oui",
            "Quel âge ?,très vieux",
        ],
    ),
    (
        "cp1252",
        [
            "Which colour?,grün",
            "Wie groß ist die Tür?,groß",
            "Welcher Raum?,Küche",
            "Ist es beschädigt?,ja",
            "Wie viele?,fünf",
        ],
    ),
    ("cp1252", ["Who is it?,niño", "¿Qué es esto?,un camión", "¿Cuántos hay?,dos", "¿Está roto?,sí", "¿Dónde?,baño"]),
    (
        "cp1252",
        ["What’s this?,a cat", "What does it cost?,£5", "How warm?,20°C", "Is it “new”?,yes – very", "How wide?,5 µm"],
    ),
    ("cp1252", ["What does it cost?,€5", "What size?,3×4", "How much?,½", "Area?,5 m²", "Which?,naïve"]),
    ("cp1252", ["Angle?,45°", "Café, or “not”?,None", "Price?,£3", "Which dish?,crème brûlée", "Which?,jalapeño"]),
    ("cp1252", ["Is it broken?,não", "O que é isto?,maçã", "Há um cão?,sim", "Qual é a cor?,azul", "Onde está?,chão"]),
    (
        "cp1250",
        ["Which colour?,żółty", "Co to jest?,łóżko", "Czy jest pęknięcie?,tak", "Ile osób?,pięć", "Gdzie?,w łazience"],
    ),
    (
        "cp932",
        [
            "What is this?,ねこ",
            "これは何ですか？,犬",
            "車は何色ですか？,赤",
            "ひびはありますか？,はい",
            "何人いますか？,二人",
        ],
    ),
    ("gbk", ["What is this?,小猫", "这是什么？,狗", "汽车是什么颜色的？,红色", "有裂缝吗？,是", "有几个人？,两个"]),
]
SHAPES = [(1, 0), (2, 0), (5, 0), (5, 40)]  # rows from the sample, and plain English rows above them
LAST_ROW = "z.jpg,What is it?,café\r\n"
DECODERS = {
    "deixis.data.records": lambda module, data: module.to_text(data),
    "bs4.dammit": lambda module, data: module.UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup,
    "charset_normalizer": lambda module, data: str(module.from_bytes(data).best()),
    "chardetng_py": lambda module, data: data.decode(module.detect(data, allow_utf8=True), "replace"),
    "cchardet": lambda module, data: data.decode(module.detect(data)["encoding"] or "utf-8", "replace"),
}


def files() -> Iterator[tuple[str, str, bytes]]:
    """Each file's kind, its text and its bytes."""
    for local, sample in SAMPLES:
        for rows, plain_rows in SHAPES:
            lines = ["Is there a crack?,no"] * plain_rows + sample[:rows]
            text = "image,question,answer\r\n" + "".join(f"{n}.jpg,{line}\r\n" for n, line in enumerate(lines))
            for encoding in ("utf-8", "utf-16", local):
                yield encoding, text, text.encode(encoding)
            yield "mixed", text + LAST_ROW, text.encode() + LAST_ROW.encode("cp1252")


def main() -> None:
    totals = Counter(kind for kind, _, _ in files())
    for name, decode in DECODERS.items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        right = Counter(kind for kind, text, data in files() if decode(module, data) == text)
        kinds = ", ".join(f"{kind} {right[kind]}/{total}" for kind, total in totals.items())
        print(f"{name:20} {right.total()}/{totals.total()}: {kinds}")


if __name__ == "__main__":
    main()
