"""Everyday words for the COCO classes. They route phrases to a detector and tell who is a rival."""

PEOPLE = (
    "person, people, human, man, woman, boy, girl, child, kid, baby, toddler, infant, teen, "
    "teenager, adult, guy, lady, gentleman, dude, gal, male, female, player, athlete, batter, "
    "catcher, umpire, referee, coach, goalkeeper, goalie, skier, snowboarder, surfer, skater, "
    "skateboarder, swimmer, cyclist, bicyclist, motorcyclist, biker, rider, jockey, dancer, "
    "pedestrian, passenger, spectator, tourist, customer, shopper, student, teacher, worker, "
    "driver, chef, cook, waiter, waitress, doctor, nurse, soldier, officer, policeman, cop, "
    "policewoman, firefighter, fireman, farmer, fisherman, pilot, astronaut, singer, photographer, "
    "businessman, businesswoman, bride, groom, mother, father, mom, dad, grandma, grandpa, owner"
)

ANIMALS = {
    "bird": "duck, goose, swan, gull, seagull, pigeon, dove, parrot, owl, eagle, hawk, crow, "
    "sparrow, hen, rooster, penguin, flamingo, pelican, heron, ostrich",
    "cat": "kitten, kitty, tabby",
    "dog": "puppy, pup, hound, terrier, retriever, labrador, poodle, bulldog, beagle, husky, pug",
    "horse": "pony, foal, stallion, mare",
    "sheep": "lamb, ram, ewe",
    "cow": "calf, bull, ox, cattle",
    "elephant": "",
    "bear": "grizzly, panda",
    "zebra": "",
    "giraffe": "",
}

THINGS = {
    "bicycle": "bike",
    "car": "sedan, suv, taxi, cab, jeep, hatchback, minivan, van, automobile, vehicle",
    "motorcycle": "motorbike, bike, moped, scooter, vehicle",
    "airplane": "plane, aeroplane, aircraft, jet, airliner",
    "bus": "minibus, vehicle",
    "train": "locomotive, tram",
    "truck": "lorry, pickup, van, firetruck, fire engine, vehicle",
    "boat": "ship, sailboat, yacht, canoe, kayak, ferry",
    "traffic light": "stoplight, stop light, traffic signal",
    "fire hydrant": "hydrant",
    "stop sign": "",
    "parking meter": "",
    "bench": "",
    "backpack": "rucksack, bag",
    "umbrella": "parasol",
    "handbag": "purse, bag",
    "tie": "necktie",
    "suitcase": "luggage, bag",
    "frisbee": "",
    "skis": "ski",
    "snowboard": "",
    "sports ball": "ball, football, basketball, baseball, volleyball",
    "kite": "",
    "baseball bat": "bat",
    "baseball glove": "mitt",
    "skateboard": "",
    "surfboard": "",
    "tennis racket": "racket, racquet",
    "bottle": "",
    "wine glass": "wineglass, glass, goblet",
    "cup": "mug, teacup, glass, tumbler",
    "fork": "",
    "knife": "",
    "spoon": "",
    "bowl": "",
    "banana": "",
    "apple": "",
    "sandwich": "burger, hamburger",
    "orange": "tangerine",
    "broccoli": "",
    "carrot": "",
    "hot dog": "hotdog",
    "pizza": "",
    "donut": "doughnut",
    "cake": "cupcake, cheesecake",
    "chair": "armchair, recliner, stool",
    "couch": "sofa, settee, loveseat",
    "potted plant": "pottedplant, houseplant, plant",
    "bed": "",
    "dining table": "diningtable, table",
    "toilet": "",
    "tv": "television, tvmonitor, monitor",
    "laptop": "",
    "mouse": "",
    "remote": "remote control, controller",
    "keyboard": "",
    "cell phone": "phone, cellphone, smartphone, iphone",
    "microwave": "microwave oven",
    "oven": "stove",
    "toaster": "",
    "sink": "washbasin",
    "refrigerator": "fridge",
    "book": "",
    "clock": "",
    "vase": "",
    "scissors": "",
    "teddy bear": "teddy, stuffed animal, stuffed bear",
    "hair drier": "hair dryer, hairdryer",
    "toothbrush": "",
}

GARMENTS = frozenset(
    [
        "shirt",
        "t-shirt",
        "tshirt",
        "tee",
        "top",
        "blouse",
        "jersey",
        "polo",
        "sweater",
        "sweatshirt",
        "hoodie",
        "cardigan",
        "jacket",
        "coat",
        "blazer",
        "suit",
        "tuxedo",
        "vest",
        "dress",
        "gown",
        "robe",
        "skirt",
        "pants",
        "trousers",
        "jeans",
        "shorts",
        "leggings",
        "uniform",
        "outfit",
        "wetsuit",
        "swimsuit",
        "bikini",
        "apron",
        "overalls",
        "hat",
        "cap",
        "beanie",
        "helmet",
    ]
)
"""What a person is said to be "in"."""

ACCESSORIES = frozenset(
    [
        "tie",
        "necktie",
        "backpack",
        "glasses",
        "sunglasses",
        "goggles",
        "mask",
        "glove",
        "mitt",
        "scarf",
        "shoe",
        "boot",
        "sneaker",
        "watch",
        "belt",
        "harness",
        "necklace",
        "headphones",
        "hardhat",
    ]
)
"""What else is worn."""

MATERIALS = {"wood": "wooden", "stainless steel": "steel", "porcelain": "ceramic"} | {
    own: own
    for own in [
        "metal",
        "steel",
        "glass",
        "plastic",
        "paper",
        "cardboard",
        "leather",
        "ceramic",
        "wicker",
        "stone",
        "brick",
    ]
}
"""Each with its word before a noun."""

SEX_OF = dict.fromkeys(("man", "boy", "guy", "dude", "male", "gentleman"), "male")
SEX_OF |= dict.fromkeys(("woman", "girl", "lady", "gal", "female"), "female")

VAGUE = frozenset(
    [
        "something",
        "thing",
        "things",
        "object",
        "objects",
        "item",
        "items",
        "some",
        "few",
        "many",
        "several",
        "various",
        "variety",
        "lot",
        "other",
        "it",
        "them",
        "color",
        "colors",
        "colour",
        "hue",
        "shade",
        "tone",
        "surface",
        "texture",
        "shape",
        "design",
        "appearance",
        "finish",
        "body",
        "image",
        "picture",
        "photo",
        "camera",
        "frame",
        "background",
        "foreground",
        "left",
        "right",
        "middle",
        "center",
        "front",
        "back",
        "side",
        "bottom",
        "clothes",
        "clothing",
        "visible",
        "blurry",
        "blurred",
    ]
)
"""Words that make a clause say nothing, or something of the view and not of the scene."""

# Class names that nobody says aloud.
SPOKEN = {
    "sports ball": "ball",
    "dining table": "table",
    "diningtable": "table",
    "pottedplant": "potted plant",
    "tvmonitor": "monitor",
    "hair drier": "hair dryer",
}


def _classes_by_word() -> dict[str, frozenset[str]]:
    found: dict[str, set[str]] = {"animal": set(ANIMALS), "pet": {"cat", "dog"}}
    for name, kinds in {"person": PEOPLE, **ANIMALS, **THINGS}.items():
        for word in filter(None, [name, *kinds.split(", ")]):
            found.setdefault(word, set()).add(name)
    return {word: frozenset(names) for word, names in found.items()}


CLASSES_BY_WORD = _classes_by_word()
