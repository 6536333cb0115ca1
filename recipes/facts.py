"""What is known to be in each photo, and what is known not to be."""

from collections import defaultdict

from recipes.teacher_questions import stated_words
from recipes.teacher_words import word_set

GROUPS = {
    "animal": word_set("bird cat dog horse sheep cow elephant bear zebra giraffe"),
    "vehicle": word_set("bicycle car motorcycle airplane bus train truck boat"),
    "food": word_set("sandwich broccoli carrot hot_dog pizza donut cake banana apple orange"),
    "fruit": word_set("banana apple orange"),
    "appliance": word_set("microwave oven toaster refrigerator"),
    "furniture": word_set("chair couch bed dining_table"),
    "utensil": word_set("fork knife spoon"),
    "device": word_set("tv laptop mouse remote keyboard cell_phone"),
}
MEN, WOMEN = word_set("man guy boy men boys gentleman male"), word_set("woman lady girl women girls female")
# So many photos show these without a caption's saying so that silence proves nothing.
UNREMARKED = word_set("""
    sky wall floor ground tree grass cloud road street sidewalk window door building light shirt pants shoe hand head
    hair face leg arm eye day room field water pole sign fence leaf bush shadow ceiling city side top back front people
    picture photo image view object item thing group couple area scene background kid child player plant table
""")
# A name of several things: where any is there, it is not absent.
COVERS = GROUPS | {
    "person": word_set("person"),
    "ball": word_set("sports_ball"),
    "computer": word_set("laptop tv keyboard"),
    "bike": word_set("bicycle motorcycle"),
    "bear": word_set("bear teddy_bear"),
    "bag": word_set("handbag backpack suitcase"),
    "glass": word_set("cup wine_glass"),
    "desk": word_set("dining_table laptop"),
}
PEOPLE = MEN | WOMEN | word_set("skier surfer skateboarder snowboarder rider batter baby")
COVERS |= {name: {"person"} for name in PEOPLE}
TRIES = 100


class Facts:
    """`labelled` photos have every object of COCO's kinds boxed. `nouns` are other things, by image."""

    def __init__(self, labelled, others=(), nouns=None):
        self.labelled, self.everything = list(labelled), [*labelled, *others]
        self.labels = sorted({label for photo in labelled for label in photo.labels})
        self.showing, self.shown, self.hinted = defaultdict(list), {}, {}
        for photo in self.everything:
            groups = [group for group, members in GROUPS.items() if members.intersection(photo.labels)]
            said = [noun for noun in (nouns or {}).get(photo.image, ()) if noun not in self.labels]
            self.shown[photo.image] = sorted({*photo.labels, *groups, *said})
            self.hinted[photo.image] = stated_words([*photo.captions, *said]) | set(self.shown[photo.image])
            for name in self.shown[photo.image]:
                self.showing[name].append(photo)
        self.is_labelled = {photo.image for photo in labelled}

    def lacks(self, photo, name):
        if name in self.labels:
            return photo.image in self.is_labelled and name not in photo.labels
        hinted = self.hinted[photo.image]
        if name in UNREMARKED or any(word in hinted for word in name.split()):
            return False
        if name in MEN | WOMEN and len(photo.boxes("person")) == 1:
            same, other = (MEN, WOMEN) if name in MEN else (WOMEN, MEN)
            return bool(hinted & other) and not hinted & same
        return name not in COVERS or (photo.image in self.is_labelled and not COVERS[name] & hinted)

    def without(self, names, like, random):
        """A photo that has none of `names`, or None. Half of the time it shares a thing with `like`."""
        for _ in range(TRIES):
            is_hard = random.random() < 0.5 and self.shown[like.image]
            photo = random.choice(self.showing[random.choice(self.shown[like.image])] if is_hard else self.everything)
            if all(self.lacks(photo, name) for name in names):
                return photo
        return None

    def with_only(self, name, absent, random):
        """A photo that shows `name` and not `absent`, or None."""
        photos = (random.choice(self.showing[name]) for _ in range(TRIES // 4))
        return next((photo for photo in photos if self.lacks(photo, absent)), None)

    def some_name(self, names, random):
        """Common things are drawn more often than rare ones, but far from in proportion."""
        return random.choices(names, [len(self.showing[name]) ** 0.4 for name in names])[0]
