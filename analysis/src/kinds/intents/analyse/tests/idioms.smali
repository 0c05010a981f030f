
# What Kotlin makes of `uri?.host`, `trim`, `toIntOrNull` and two objects from one factory.
.class public final Lt/Idioms;
.super ACTIVITY
.method public final onCreate(BUNDLE)V
  .locals 3
  GET_INTENT(v0, p0)
  invoke-virtual {v0}, INTENT->getData()URI
  move-result-object v0
  if-eqz v0, :compare
  invoke-virtual {v0}, URI->getHost()STRING
  move-result-object v0
  :compare
  const-string v1, "shop"
  invoke-static {v0, v1}, Lk/Lazy;->b(OBJECTOBJECT)Z

  const-string v0, "count"
  invoke-static {p0, v0}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  move-result-object v0
  const/4 v1, 1
  invoke-virtual {v0, v1, v1}, STRING->subSequence(II)Ljava/lang/CharSequence;
  move-result-object v0
  invoke-virtual {v0}, OBJECT->toString()STRING
  move-result-object v0
  invoke-static {v0}, Lt/Idioms;->digits(STRING)Ljava/lang/Integer;
  move-result-object v0
  invoke-virtual {v0}, Ljava/lang/Integer;->intValue()I
  move-result v0
  const/4 v1, 7
  if-ne v0, v1, :held
  nop

  :held
  const-string v0, "first"
  invoke-static {p0, v0}, Lt/Idioms;->hold(ACTIVITYSTRING)Lk/Lazy;
  move-result-object v1
  const-string v0, "second"
  invoke-static {p0, v0}, Lt/Idioms;->hold(ACTIVITYSTRING)Lk/Lazy;
  move-result-object v2
  iget-object v1, v1, Lk/Lazy;->b:OBJECT
  const-string v0, "one"
  invoke-static {v1, v0}, Lk/Lazy;->b(OBJECTOBJECT)Z
  iget-object v2, v2, Lk/Lazy;->b:OBJECT
  const-string v0, "two"
  invoke-static {v2, v0}, Lk/Lazy;->b(OBJECTOBJECT)Z
  return-void
.end method
.method public static digits(STRING)Ljava/lang/Integer;
  .locals 1
  const/4 v0, 0
  invoke-virtual {p0, v0}, STRING->charAt(I)C
  move-result v0
  add-int/lit8 v0, v0, -48
  invoke-static {v0}, Ljava/lang/Integer;->valueOf(I)Ljava/lang/Integer;
  move-result-object v0
  return-object v0
.end method
.method public static hold(ACTIVITYSTRING)Lk/Lazy;
  .locals 1
  invoke-static {p0, p1}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  move-result-object p1
  new-instance v0, Lk/Lazy;
  iput-object p1, v0, Lk/Lazy;->b:OBJECT
  return-object v0
.end method
