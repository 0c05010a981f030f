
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

# A constant that is put together, and a container shared with numbers.
.class public Lt/Constants;
.super ACTIVITY
.field held:OBJECT
.method public onCreate(BUNDLE)V
  .locals 4
  const-string v0, "name"
  invoke-static {p0, v0}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  move-result-object v0
  new-instance v1, Ljava/lang/StringBuilder;
  const-string v2, "page"
  invoke-direct {v1, v2}, Ljava/lang/StringBuilder;-><init>(STRING)V
  const/4 v2, 2
  invoke-virtual {v1, v2}, Ljava/lang/StringBuilder;->append(I)Ljava/lang/StringBuilder;
  invoke-virtual {v1}, Ljava/lang/StringBuilder;->toString()STRING
  move-result-object v2
  invoke-virtual {v0, v2}, STRING->equals(OBJECT)Z

  iput-object v0, p0, Lt/Constants;->held:OBJECT
  iget-object v3, p0, Lt/Constants;->held:OBJECT
  invoke-virtual {v3}, Ljava/lang/Integer;->intValue()I
  move-result v3
  sparse-switch v3, :cases
  :end
  return-void
  :cases
  .sparse-switch
    -100 -> :end
  .end sparse-switch
.end method

.class public Landroidx/t/Handler;
.super ACTIVITY
.method public onCreate(BUNDLE)V
  .locals 2
  GET_INTENT(v0, p0)
  const-string v1, "prompt"
  invoke-virtual {v0, v1}, INTENT->getBundleExtra(STRING)BUNDLE
  return-void
.end method
