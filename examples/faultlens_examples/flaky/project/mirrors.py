import random

MIRRORS = ["https://a.example", "https://b.example"]


def download_url(name):
    return f"{random.choice(MIRRORS)}/{name}"
