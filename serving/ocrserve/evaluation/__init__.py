"""`eval sys`: scoring how a version reads pages whose text is known."""
