# Activities written as javac, kotlinc and R8 write them. The tests expand the words in capitals, and
# GET_INTENT(to, activity) to a call and its result.

.class public Lt/Direct;
.super ACTIVITY
.method protected onCreate(BUNDLE)V
  .locals 6
  GET_INTENT(v0, p0)
  const-string v1, "from_saved_state"
  invoke-virtual {p1, v1}, BUNDLE->getString(STRING)STRING
  invoke-virtual {v0}, INTENT->getAction()STRING
  move-result-object v1
  invoke-virtual {v1}, STRING->hashCode()I
  move-result v2
  sparse-switch v2, :hashes
  return-void
  :edit
  const-string v2, "EDIT"
  invoke-virtual {v1, v2}, STRING->equals(OBJECT)Z
  const-string v1, "id"
  const-wide/16 v2, -1
  invoke-virtual {v0, v1, v2, v3}, INTENT->getLongExtra(STRINGJ)J
  move-result-wide v2
  const-wide/16 v4, 100
  cmp-long v2, v4, v2
  if-gez v2, :end
  invoke-virtual {v0, v1}, INTENT->getStringExtra(STRING)STRING
  return-void
  :view
  const-string v2, "VIEW"
  invoke-virtual {v1, v2}, STRING->equals(OBJECT)Z
  :try
  const-string v1, "page"
  const/4 v2, 7
  invoke-virtual {v0, v1, v2}, INTENT->getIntExtra(STRINGI)I
  move-result v1
  :tried
  packed-switch v1, :pages
  :end
  return-void
  .catch Ljava/lang/Exception; {:try .. :tried} :caught
  :caught
  const-string v1, "fallback"
  invoke-virtual {v0, v1}, INTENT->hasExtra(STRING)Z
  return-void
  :hashes
  .sparse-switch
    2123274 -> :edit
    2634405 -> :view
  .end sparse-switch
  :pages
  .packed-switch 1
    :end
    :end
  .end packed-switch
.end method
.method protected onNewIntent(INTENT)V
  .locals 1
  const-string v0, "stream"
  invoke-virtual {p1, v0}, INTENT->getParcelableExtra(STRING)Landroid/os/Parcelable;
  move-result-object v0
  check-cast v0, URI
  invoke-virtual {v0}, URI->getHost()STRING
  return-void
.end method

.class public abstract Lt/Base;
.super ACTIVITY
.field protected extras:BUNDLE
.method protected onCreate(BUNDLE)V
  .locals 1
  GET_INTENT(v0, p0)
  invoke-virtual {v0}, INTENT->getExtras()BUNDLE
  move-result-object v0
  iput-object v0, p0, Lt/Base;->extras:BUNDLE
  invoke-virtual {p0}, Lt/Base;->key()STRING
  move-result-object v0
  invoke-static {p0, v0}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  return-void
.end method
.method protected abstract key()STRING
.end method
.method protected account()V
  .locals 1
  const-string v0, "account"
  invoke-static {p0, v0}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  return-void
.end method

.class public Lt/Child;
.super Lt/Base;
.method protected key()STRING
  .locals 1
  sget-object v0, Lu/Helper;->KEY:STRING
  return-object v0
.end method
.method public onClickSave(Landroid/view/View;)V
  .locals 2
  iget-object v0, p0, Lt/Child;->extras:BUNDLE
  const-string v1, "outer"
  invoke-virtual {v0, v1}, BUNDLE->getBundle(STRING)BUNDLE
  move-result-object v0
  const-string v1, "inner"
  invoke-virtual {v0, v1}, Landroid/os/BaseBundle;->get(STRING)OBJECT
  move-result-object v0
  check-cast v0, Ljava/lang/Integer;
  invoke-virtual {v0}, Ljava/lang/Integer;->intValue()I
  move-result v0
  if-ltz v0, :end
  :end
  return-void
.end method

.class public Lt/Sibling;
.super Lt/Base;
.field static final KEY:STRING = "sibling"
.method protected key()STRING
  .locals 1
  invoke-virtual {p0}, Lt/Sibling;->account()V
  sget-object v0, Lt/Sibling;->KEY:STRING
  return-object v0
.end method

.class public Lt/Result;
.super ACTIVITY
.method protected onActivityResult(IIINTENT)V
  .locals 1
  invoke-static {p3}, Lu/Helper;->parse(INTENT)V
  return-void
.end method
.method public onOptionsItemSelected(Landroid/view/MenuItem;)Z
  .locals 1
  invoke-interface {p1}, Landroid/view/MenuItem;->getIntent()INTENT
  move-result-object v0
  invoke-static {v0}, Lu/Helper;->parse(INTENT)V
  new-instance v0, INTENT
  const-class p1, Lt/Direct;
  invoke-direct {v0, p0, p1}, INTENT-><init>(Landroid/content/Context;Ljava/lang/Class;)V
  invoke-static {v0}, Lu/Helper;->parse(INTENT)V
  const-string p1, "page"
  const/4 p0, 3
  invoke-virtual {v0, p1, p0}, INTENT->putExtra(STRINGI)INTENT
  return p0
.end method

# `val mode by lazy { intent.getStringExtra("mode") }`, then `mode == "dark"`, after R8.
.class public final Lt/Kotlin;
.super ACTIVITY
.field public final a:Lk/Lazy;
.method public constructor <init>()V
  .locals 3
  invoke-direct {p0}, ACTIVITY-><init>()V
  new-instance v0, Lk/Merged;
  const/4 v1, 1
  invoke-direct {v0, p0, v1}, Lk/Merged;-><init>(OBJECTI)V
  new-instance v1, Lk/Lazy;
  invoke-direct {v1, v0}, Lk/Lazy;-><init>(Lk/Function;)V
  iput-object v1, p0, Lt/Kotlin;->a:Lk/Lazy;
  return-void
.end method
.method public final onResume()V
  .locals 2
  iget-object v0, p0, Lt/Kotlin;->a:Lk/Lazy;
  invoke-virtual {v0}, Lk/Lazy;->a()OBJECT
  move-result-object v0
  check-cast v0, STRING
  const-string v1, "dark"
  invoke-static {v0, v1}, Lk/Lazy;->b(OBJECTOBJECT)Z
  return-void
.end method

.class public Lt/Listening;
.super ACTIVITY
.field presenter:Lu/Presenter;
.method protected onCreate(BUNDLE)V
  .locals 3
  new-instance v0, Lk/Merged;
  const/4 v1, 0
  invoke-direct {v0, p0, v1}, Lk/Merged;-><init>(OBJECTI)V
  GET_INTENT(v0, p0)
  iget-object v1, p0, Lt/Listening;->presenter:Lu/Presenter;
  invoke-interface {v1, v0}, Lu/Presenter;->show(INTENT)V
  invoke-virtual {v0}, INTENT->getExtras()BUNDLE
  move-result-object v0
  new-instance v1, BUNDLE
  invoke-direct {v1, v0}, BUNDLE-><init>(BUNDLE)V
  new-instance v0, Lu/Details;
  invoke-virtual {v0, v1}, Lu/Details;->setArguments(BUNDLE)V
  return-void
.end method

.class public Lt/Link;
.super ACTIVITY
.method protected onCreate(BUNDLE)V
  .locals 4
  GET_INTENT(v0, p0)
  const-string v1, "BROWSABLE"
  invoke-virtual {v0, v1}, INTENT->hasCategory(STRING)Z
  invoke-virtual {v0}, INTENT->getData()URI
  move-result-object v0
  invoke-virtual {v0}, URI->getScheme()STRING
  move-result-object v3
  const-string v1, "http"
  const-string v2, "https"
  filled-new-array {v1, v2}, [STRING
  move-result-object v1
  invoke-static {v1}, Ljava/util/Arrays;->asList([OBJECT)Ljava/util/List;
  move-result-object v1
  invoke-interface {v1, v3}, Ljava/util/List;->contains(OBJECT)Z
  invoke-virtual {v0}, URI->getPathSegments()Ljava/util/List;
  move-result-object v1
  const/4 v2, 1
  invoke-interface {v1, v2}, Ljava/util/List;->get(I)OBJECT
  move-result-object v1
  const-string v2, "edit"
  invoke-static {v2, v1}, Landroid/text/TextUtils;->equals(Ljava/lang/CharSequence;Ljava/lang/CharSequence;)Z
  const-string v1, "n"
  invoke-virtual {v0, v1}, URI->getQueryParameter(STRING)STRING
  move-result-object v1
  invoke-static {v1}, Ljava/lang/Integer;->parseInt(STRING)I
  move-result v1
  const/16 v2, 9
  if-le v1, v2, :end
  :end
  return-void
.end method

.class public Lt/Looping;
.super ACTIVITY
.method protected onCreate(BUNDLE)V
  .locals 3
  GET_INTENT(v0, p0)
  invoke-virtual {v0}, INTENT->getExtras()BUNDLE
  move-result-object v0
  invoke-static {v0}, Lt/Looping;->descend(BUNDLE)V
  invoke-virtual {p0}, ACTIVITY->getLocalClassName()STRING
  move-result-object v1
  invoke-virtual {v0, v1}, BUNDLE->getInt(STRING)I
  return-void
.end method
.method static descend(BUNDLE)V
  .locals 1
  const-string v0, "b"
  :again
  invoke-virtual {p0, v0}, BUNDLE->getBundle(STRING)BUNDLE
  move-result-object p0
  invoke-static {p0}, Lt/Looping;->descend(BUNDLE)V
  if-nez p0, :again
  return-void
.end method
