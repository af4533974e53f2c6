"""What tests share: real servers, agents and a browser. docs/development.md has a tour."""
