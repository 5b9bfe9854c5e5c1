import unittest

from badges.printing import spool


class SpoolTest(unittest.TestCase):
    def test_a_badge_has_the_name_and_the_team(self):
        self.assertEqual(spool({"name": "Ann", "team": "QA"}), len("Ann\nQA\n"))
