"""What a word of a question needs from a photo, for `teacher_questions`."""


def word_set(text):
    """Words apart by spaces; an underscore joins those of one name."""
    return {word.replace("_", " ") for word in text.split()}


# These suit any photo. Negation, "both", "either" and sides are left out: BLIP is at chance on them.
FREE = word_set("""
    a an the this that these those it its there here any some all each other another most more than very too so also
    just only s what which where why how many much is are was were be been being do does did done have has had having
    can could will would should might of in on at to for from with by as about into and or like if you i we your
    picture pictures photo photos photograph image pic scene shown show showing seen see visible pictured depicted
    present displayed featured appear appears look looks seem seems located taken take called used use made make makes
    kind kinds type types sort color colors colored shape pattern material size style main likely probably currently
    object objects item items thing things something anything place area location setting background foreground
    top bottom middle center front behind next near nearby beside under above over below around inside outside
    indoors outdoors indoor outdoor up down out off between against closest one two three several same different
    white black red green blue yellow brown orange pink purple gray grey silver dark light bright colorful striped
    big large small little tall short long high old new young modern clean dirty open closed empty full wet dry
    round square wood wooden metal plastic real day daytime night nighttime sunny cloudy raining weather season
    cold warm hot winter summer sitting standing laying lying going doing facing moving hanging covered covering
""")

KINDS = {
    "person": word_set("""man woman boy girl child kid lady guy baby person player skier surfer skateboarder batter
        snowboarder rider"""),
    "animal": word_set("""dog cat horse cow sheep elephant giraffe zebra bear bird duck goat monkey puppy kitten lion
        tiger fish pig rabbit deer fox frog snake turtle butterfly squirrel whale seal camel panda lizard"""),
    "vehicle": word_set("car bus truck train motorcycle bicycle bike boat airplane plane van taxi ship scooter jet"),
    "furniture": word_set("""chair table desk bed couch sofa cabinet shelf dresser bookshelf nightstand drawer stool
        coffee_table cupboard"""),
    "appliance": word_set("oven stove refrigerator fridge microwave toaster dishwasher blender coffee_maker"),
    "device": word_set("""laptop computer keyboard monitor television tv phone cell_phone remote mouse camera printer
        speaker screen controller"""),
    "clothing": word_set("""shirt pants jacket coat dress shorts jeans hat cap suit skirt sweater uniform tie glove
        scarf wetsuit jersey vest"""),
    "food": word_set("""pizza sandwich cake donut hot_dog salad bread rice meat cheese soup pasta fries burger egg
        cookie dessert sausage bacon"""),
    "fruit": word_set("banana apple strawberry lemon grape pineapple pear"),
    "vegetable": word_set("broccoli carrot tomato lettuce onion potato pepper cucumber"),
    "structure": word_set("""wall floor fence door window building roof tower bridge counter sidewalk ceiling pole
        house bench sink toilet bathtub"""),
    "belonging": word_set("""bag backpack handbag purse umbrella suitcase helmet book bottle cup glass mug bowl plate
        fork knife spoon vase box basket racket bat ball frisbee kite skateboard surfboard snowboard toy teddy_bear
        clock lamp mirror pillow blanket towel curtain rug sign flag pot pan tray napkin scissors toothbrush"""),
    "scenery": word_set("tree grass sky water mountain hill road street field beach snow sand rock bush flower plant"),
}
KIND_OF = {noun: kind for kind, nouns in KINDS.items() for noun in nouns}
UNCOUNTED = word_set("""pants shorts jeans scissors fries bread rice meat cheese soup pasta bacon broccoli lettuce grass
    sky water snow sand floor ceiling""")

# A photo that shows any word on the left suits questions with those on the right.
IMPLIED = [
    (word_set(shown), word_set(implied))
    for shown, implied in [
        ("man boy guy men boys", "he his him male"),
        ("woman girl lady women girls", "she her female"),
        ("man guy", "man guy"),
        ("woman lady", "woman lady"),
        ("boy girl kid child", "kid child"),
        ("men women boys girls kids children players", "people"),
        ("people", "they their them everyone"),
        (
            "person people",
            """person who someone anyone wearing wear holding carrying looking shirt pants jacket hat hair head hand
            hands face feet shoes clothes clothing outfit glasses gender happy smiling activity walking dressed""",
        ),
        ("animal", "eyes ears tail legs head looking eating walking wild sleeping adult species"),
        ("dog cat", "fur collar breed pet"),
        ("cow sheep horse zebra giraffe elephant", "ground grass zoo habitat grazing fence"),
        ("vehicle", "transportation mode"),
        ("car bus truck motorcycle bike bicycle", "wheels tires parked road street"),
        ("plane airplane jet", "plane airplane aircraft flying engines sky tail"),
        ("bike bicycle", "bike bicycle"),
        ("train", "tracks passenger"),
        ("couch sofa", "couch sofa"),
        ("tv television", "tv television screen"),
        ("laptop", "computer screen keyboard"),
        ("fridge refrigerator", "fridge refrigerator"),
        ("furniture appliance", "piece"),
        ("food fruit vegetable", "food eat eaten meal healthy dish cooked fresh served"),
        ("pizza", "topping toppings cheese slices sliced"),
        ("kitchen bathroom bedroom office room", "room wall walls floor window"),
        ("kitchen", "counter cabinets appliance appliances"),
        ("street road city", "street road sidewalk ground"),
        ("field beach park outside outdoors mountain", "ground sky clouds"),
        ("beach ocean lake river boat surfboard", "water"),
        ("tennis baseball soccer frisbee", "sport game playing played play player ball"),
        ("skis snowboard skiing", "sport snow ground"),
        ("skateboard surfboard", "sport board riding"),
    ]
]
