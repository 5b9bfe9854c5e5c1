from mirrors import download_url


def test_downloads_are_encrypted():
    assert download_url("tea.zip").startswith("https:")


def test_the_name_is_kept():
    assert download_url("tea.zip").endswith("/tea.zip")
