"""Does the failure happen here, every time, and since which commit?"""
