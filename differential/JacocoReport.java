import java.io.File;
import java.io.FileOutputStream;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.CoverageBuilder;
import org.jacoco.core.tools.ExecFileLoader;
import org.jacoco.report.IReportVisitor;
import org.jacoco.report.xml.XMLFormatter;

/** Takes a jar, an XML file to write, and the recordings that JaCoCo is to merge. */
class JacocoReport {
    public static void main(String[] arguments) throws Exception {
        ExecFileLoader runs = new ExecFileLoader();
        for (int at = 2; at < arguments.length; at++) {
            runs.load(new File(arguments[at]));
        }
        CoverageBuilder coverage = new CoverageBuilder();
        new Analyzer(runs.getExecutionDataStore(), coverage).analyzeAll(new File(arguments[0]));
        IReportVisitor report = new XMLFormatter().createVisitor(new FileOutputStream(arguments[1]));
        report.visitInfo(runs.getSessionInfoStore().getInfos(), runs.getExecutionDataStore().getContents());
        report.visitBundle(coverage.getBundle("library"), null);
        report.visitEnd();
    }
}
