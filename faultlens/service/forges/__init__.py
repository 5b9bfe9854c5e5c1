"""Where evidence is fetched from and results are sent: GitHub, GitLab, folders and buckets."""
