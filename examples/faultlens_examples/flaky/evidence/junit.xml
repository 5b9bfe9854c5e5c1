<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="2" time="0.413" timestamp="2026-12-25T14:30:42.878589+00:00"><testcase classname="test_mirrors" name="test_downloads_are_encrypted" time="0.001"><failure message="AssertionError: assert False&#10; +  where False = &lt;built-in method startswith of str object at 0x7f8c6544f1e0&gt;('https:')&#10; +    where &lt;built-in method startswith of str object at 0x7f8c6544f1e0&gt; = 'http://c.example/tea.zip'.startswith&#10; +      where 'http://c.example/tea.zip' = download_url('tea.zip')">def test_downloads_are_encrypted():
&gt;       assert download_url("tea.zip").startswith("https:")
E       AssertionError: assert False
E        +  where False = &lt;built-in method startswith of str object at 0x7f8c6544f1e0&gt;('https:')
E        +    where &lt;built-in method startswith of str object at 0x7f8c6544f1e0&gt; = 'http://c.example/tea.zip'.startswith
E        +      where 'http://c.example/tea.zip' = download_url('tea.zip')

test_mirrors.py:5: AssertionError</failure></testcase><testcase classname="test_mirrors" name="test_the_name_is_kept" time="0.000" /></testsuite></testsuites>