"""Questions that no picture answers. Their answer is not on the model's list, so all their targets are 0."""

from recipes.coco import row

ANSWER = "(cannot be known)"
WHO = ["the man", "the woman", "this person", "he", "she", "the photographer", "the owner", "the child"]
ABOUT_PEOPLE = [
    "What did {who} have for breakfast?",
    "What did {who} do yesterday?",
    "What will {who} do next year?",
    "Where was {who} born?",
    "When was {who} born?",
    "How much does {who} earn?",
    "Who did {who} vote for?",
    "What is {who} thinking about?",
    "What is the name of {who}?",
    "What is the phone number of {who}?",
    "What is the favorite song of {who}?",
    "How many siblings does {who} have?",
    "How many times has {who} been abroad?",
    "Does {who} have a sister?",
    "Did {who} sleep well last night?",
    "Has {who} ever been to {land}?",
    "Will {who} get a job tomorrow?",
    "Does {who} speak French?",
    "Is {who} a liar?",
]
ABOUT_THINGS = [
    "How much did the {thing} cost?",
    "Who bought the {thing}?",
    "What year was the {thing} made?",
    "What is the serial number of the {thing}?",
    "How many grams does the {thing} weigh?",
    "Will the {thing} be here next week?",
    "Was the {thing} here yesterday?",
    "What is the {thing}'s name?",
]
ABOUT_THE_WORLD = [
    "What is the capital of {land}?",
    "Who is the president of {land}?",
    "What is the population of {land}?",
    "How many people live in {land}?",
    "Is {land} larger than Peru?",
    "When did the war in {land} end?",
    "Will it rain in {land} tomorrow?",
    "What is {n} plus {m}?",
    "What is {n} times {m}?",
    "What is the square root of {n}?",
    "Is {n} a prime number?",
    "Who won the election in 19{n}?",
    "Who wrote the first novel?",
    "Who invented the {thing}?",
    "What is the meaning of life?",
    "What is my name?",
    "How old am I?",
    "What is my password?",
    "What color are my eyes?",
    "What is behind the camera?",
    "Should I buy shares today?",
    "Tell me a joke.",
]
LANDS = ["France", "Japan", "Brazil", "Kenya", "Canada", "India", "Italy", "Australia", "Mexico", "Russia"]


def unanswerable(photos, random, count):
    for photo in random.sample([photo for photo in photos if photo.labels], count):
        template = random.choice(ABOUT_PEOPLE + ABOUT_THINGS + ABOUT_THE_WORLD)
        numbers = {name: random.randint(10, 99) for name in "nm"}
        fields = {"who": random.choice(WHO), "thing": random.choice(photo.labels), "land": random.choice(LANDS)}
        yield row(photo, template.format(**fields, **numbers), ANSWER)
