"""The wire contract of TencentDB Agent Memory, translated to Teamlore's own methods."""
