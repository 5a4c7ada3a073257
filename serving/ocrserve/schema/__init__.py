"""What a repository's YAML files may say."""
