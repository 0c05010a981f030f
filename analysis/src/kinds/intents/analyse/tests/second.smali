# What the activities of first.smali call, in a second DEX file.

.class public Lu/Helper;
.super OBJECT
.field public static final KEY:STRING
.method static constructor <clinit>()V
  .locals 2
  new-instance v0, Ljava/lang/StringBuilder;
  invoke-direct {v0}, Ljava/lang/StringBuilder;-><init>()V
  const-class v1, Lu/Helper;
  invoke-virtual {v1}, Ljava/lang/Class;->getName()STRING
  move-result-object v1
  invoke-virtual {v0, v1}, Ljava/lang/StringBuilder;->append(STRING)Ljava/lang/StringBuilder;
  const-string v1, ".\ud83d\ude00"
  invoke-virtual {v0, v1}, Ljava/lang/StringBuilder;->append(STRING)Ljava/lang/StringBuilder;
  invoke-virtual {v0}, Ljava/lang/StringBuilder;->toString()STRING
  move-result-object v0
  sput-object v0, Lu/Helper;->KEY:STRING
  return-void
.end method
.method public static text(ACTIVITYSTRING)STRING
  .locals 1
  GET_INTENT(v0, p0)
  invoke-virtual {v0, p1}, INTENT->getStringExtra(STRING)STRING
  move-result-object v0
  return-object v0
.end method
.method public static parse(INTENT)V
  .locals 1
  const-string v0, "parsed"
  invoke-virtual {p0, v0}, INTENT->getStringArrayListExtra(STRING)Ljava/util/ArrayList;
  return-void
.end method

.class public interface abstract Lu/Presenter;
.super OBJECT
.method public abstract show(INTENT)V
.end method

.class public Lu/RealPresenter;
.super OBJECT
.implements Lu/Presenter;
.method public show(INTENT)V
  .locals 0
  invoke-static/range {p1 .. p1}, Lu/Helper;->parse(INTENT)V
  return-void
.end method

.class public Lu/Details;
.super Landroid/app/Fragment;
.method public onStart()V
  .locals 2
  invoke-virtual {p0}, Lu/Details;->getArguments()BUNDLE
  move-result-object v0
  const-string v1, "argument"
  invoke-virtual {v0, v1}, BUNDLE->getIntArray(STRING)[I
  invoke-virtual {p0}, Lu/Details;->getActivity()ACTIVITY
  move-result-object v0
  const-string v1, "of_the_host"
  invoke-static {v0, v1}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  return-void
.end method

.class public interface abstract Lk/Function;
.super OBJECT
.method public abstract b()OBJECT
.end method

.class public final synthetic Lk/Merged;
.super OBJECT
.implements Lk/Function;
.field public final synthetic a:I
.field public final synthetic b:OBJECT
.method public synthetic constructor <init>(OBJECTI)V
  .locals 0
  iput p2, p0, Lk/Merged;->a:I
  iput-object p1, p0, Lk/Merged;->b:OBJECT
  invoke-direct {p0}, OBJECT-><init>()V
  return-void
.end method
.method public final b()OBJECT
  .locals 2
  iget v0, p0, Lk/Merged;->a:I
  iget-object v1, p0, Lk/Merged;->b:OBJECT
  check-cast v1, ACTIVITY
  packed-switch v0, :lambdas
  const-string v0, "mode"
  goto :read
  :clicked
  const-string v0, "clicked"
  :read
  invoke-static {v1, v0}, Lu/Helper;->text(ACTIVITYSTRING)STRING
  move-result-object v0
  return-object v0
  :lambdas
  .packed-switch 0
    :clicked
  .end packed-switch
.end method

.class public final Lk/Lazy;
.super OBJECT
.field public a:Lk/Function;
.field public volatile b:OBJECT
.method public constructor <init>(Lk/Function;)V
  .locals 0
  iput-object p1, p0, Lk/Lazy;->a:Lk/Function;
  return-void
.end method
.method public final a()OBJECT
  .locals 1
  iget-object v0, p0, Lk/Lazy;->b:OBJECT
  if-nez v0, :known
  iget-object v0, p0, Lk/Lazy;->a:Lk/Function;
  invoke-interface {v0}, Lk/Function;->b()OBJECT
  move-result-object v0
  iput-object v0, p0, Lk/Lazy;->b:OBJECT
  :known
  return-object v0
.end method
.method public static b(OBJECTOBJECT)Z
  .locals 0
  invoke-virtual {p0, p1}, OBJECT->equals(OBJECT)Z
  move-result p0
  return p0
.end method
